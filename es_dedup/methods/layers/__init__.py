"""What holds for every method: several fields, equal values, nearness in time, ignored text."""

from es_dedup.methods.layers.fieldwise import Fieldwise
from es_dedup.methods.layers.ignoring import Ignoring
from es_dedup.methods.layers.scoped import Scoped

__all__ = ["Fieldwise", "Ignoring", "Scoped"]
