"""What a method is: it gives documents their keys and judges pairs. It knows nothing of storage."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from es_dedup.documents import Document, has_field
from es_dedup.errors import spelled
from es_dedup.keys import Hashes, KeyField, Keys
from es_dedup.results import Verdict as Verdict

Signed = Mapping[KeyField, Keys]
Pairs = Sequence[tuple[Document, Document]]  # each a document and a keeper


class Retrieval(NamedTuple):
    """How one field's keys propose candidates."""

    common: int  # a key that more keepers than this hold proposes nobody
    candidates: int  # the most that are judged for one document, those sharing most keys first
    probes: int | None = None  # keys that a server is asked about first; None asks about all
    for_stories: int = 0  # candidates for a story, which may share far fewer keys than a copy's


class Options(BaseModel):
    """A method's own settings: the table named after it in the settings file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


OptionsT = TypeVar("OptionsT", bound=Options)


class Method(ABC, Generic[OptionsT]):
    """Subclass this, and name the class in the entry-point group `es_dedup.methods`.

    Each process builds its own from the settings, so a document may be signed in one and judged
    in another. Within a process, hooks may be called from several threads at once.
    """

    options_type: ClassVar[type[Options]] = Options
    default_threshold: ClassVar[float] = 0.8
    default_keep: ClassVar[str] = "first"
    passes: ClassVar[tuple[str, ...]] = ()  # reasons in order, where the summary is a funnel
    has_families: ClassVar[bool] = False  # it has `family_keys`
    uses_all_cores: ClassVar[bool] = False  # by itself, so that no pool of processes is started
    batch_size: ClassVar[int] = 5000  # documents that an index takes at a time
    retrieval: Mapping[KeyField, Retrieval]

    def __init__(self, threshold: float, options: OptionsT) -> None:
        """Raise `SettingsError` here for a table or model that cannot be used."""
        self.threshold = threshold
        self.options = options

    def in_memory(self) -> None:
        """Called before `sign` where no index will store the keys, so some may be left out."""

    def at(self, threshold: float) -> Self:
        """This method at another threshold, with the same models and caches.

        Override it if `__init__` derives anything from the threshold.
        """
        other = copy.copy(self)
        other.threshold = threshold
        return other

    @abstractmethod
    def key_settings(self) -> dict[str, Any]:
        """Everything that shapes keys or payloads, as JSON. An index refuses any other values."""

    def text_of(self, document: Document) -> str:
        """What becomes `Document.text`: all that is compared, and shown, besides a title."""
        return document.text_with_options()

    def check(self, document: Document) -> None:
        """Raise `InputError` for a record that lacks what this method reads."""
        require_text(document)

    def further_fields(self) -> list[str]:
        """Paths that it reads besides `Document.fields`. `attach` copies no others."""
        return []

    @abstractmethod
    def sign(self, documents: Sequence[Document]) -> Signed:
        """Keys for each field in `retrieval`. A document with no content gets none.

        A document's keys must not depend on the others. Its `label` and `payload` may be set.
        """

    def family_keys(self, document: Document) -> Hashes:
        """Hashes that tell a document from keepers which share most of its signatures."""
        raise NotImplementedError

    def prepare(self, documents: Sequence[Document]) -> None:
        """Fill caches for documents about to be judged."""

    def screen(self, pairs: Pairs) -> list[bool]:
        """For each pair, False if a quick look at those two alone shows that it cannot pass."""
        return [True] * len(pairs)

    def shortlist(self, document: Document, keepers: Sequence[Document]) -> Sequence[Document]:
        """Those of a document's candidates that are worth judging, the most likely first."""
        return keepers

    @abstractmethod
    def judge(self, document: Document, keeper: Document) -> Verdict:
        """Is `document` a duplicate of `keeper`? Both have been signed, and have keys.

        The verdict depends on these two alone. If it keeps the document, details that are costly
        may be left to `explain`.
        """

    def explain(self, document: Document, keeper: Document, verdict: Verdict) -> Mapping[str, Any]:
        """All details of a verdict that keeps the document. Few are ever shown."""
        return verdict.details

    def kinship(self, pairs: Pairs) -> list[float]:
        """For each pair of kept documents: 0, or if they tell one story, how close they are.

        A document joins the story of its closest. It is asked about the nearest keeper that it
        met, and about those that `Retrieval.for_stories` adds.
        """
        return [0.0] * len(pairs)

    def search(
        self, query: Document, candidates: Sequence[Document], top: int
    ) -> list[tuple[Document, Verdict]]:
        """The candidates that a query should show, best first."""
        judged = [(candidate, self.judge(query, candidate)) for candidate in candidates]
        shown = [pair for pair in judged if self.worth_showing(pair[1])]
        return sorted(shown, key=lambda pair: (not pair[1].duplicate, -pair[1].score))[:top]

    def worth_showing(self, verdict: Verdict) -> bool:
        return verdict.duplicate or verdict.variant or verdict.score >= self.threshold

    def payload_keys(self, document: Document) -> list[int]:
        """A key for each reusable part of the payload, computed from the text alone."""
        return []

    def reuse(self, stored: Sequence[Document]) -> None:
        """Before `sign`: learn the payloads of stored documents with the batch's payload keys."""


def require_text(document: Document) -> None:
    if not document.text and not has_field(document.record, document.fields.text):
        advice = f"Name the one with the text in {spelled('text_field')}"
        raise document.lacks(document.fields.text, advice)
