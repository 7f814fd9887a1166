"""The settings of `news`."""

from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from es_dedup.methods.base import Options
from es_dedup.methods.prose import ProseOptions

Share = Annotated[float, Field(ge=0, le=1)]
Distance = Annotated[int, Field(ge=0, le=10)]  # past 10, bands propose nearly everything


class Limits(NamedTuple):
    """The thresholds in force for one class."""

    threshold: float
    support: float
    title_threshold: float
    distance: int


class ClassOptions(Options):
    threshold: Share | None = None
    support: Share | None = None
    title_threshold: Share | None = None
    distance: Distance | None = None


class NewsOptions(ProseOptions):
    model: Path | None = None
    title_repeats: Annotated[int, Field(ge=0, le=100)] = 2
    title_noise: list[Annotated[str, Field(min_length=1)]] = Field(default_factory=list)
    distance: Distance = 3
    title_threshold: Share | None = None
    support: Share | None = None
    across_classes: bool = True
    classes: dict[str, ClassOptions] = Field(default_factory=dict)

    def limits(self, threshold: float, label: str | None = None) -> Limits:
        """A class's own values over the general ones."""
        own = self.classes[label].model_dump(exclude_none=True) if label in self.classes else {}
        threshold = own.get("threshold", threshold)
        support = own.get("support", self.support)
        if support is None:
            # 0.5 at the default threshold. A stricter threshold is stricter in every pass.
            support = max(round(1 - 2.5 * (1 - threshold), 6), threshold / 2)
        title_threshold = own.get("title_threshold", self.title_threshold)
        if title_threshold is None:
            # A title may propose freely if the bodies are judged after it.
            title_threshold = 0.25 if support else 0.5
        return Limits(
            threshold,
            min(support, threshold),
            title_threshold,
            own.get("distance", self.distance),
        )
