"""The two stages of a query. A candidate is its place in `cosines`, which go by tag."""

from collections.abc import Mapping, Sequence

Cosines = Sequence[Mapping[str, float]]


def screening_stage(
    cosines: Cosines, tags: Sequence[str], threshold: float, size: int | None
) -> list[int]:
    """The comparison list."""
    return _gather(cosines, range(len(cosines)), tags, threshold, size)


def check_stage(
    cosines: Cosines, listed: Sequence[int], tags: Sequence[str], threshold: float, most: int | None
) -> list[int]:
    """The results."""
    return _gather(cosines, listed, tags, threshold, most)


def _gather(
    cosines: Cosines, among: Sequence[int], tags: Sequence[str], threshold: float, most: int | None
) -> list[int]:
    """Tag by tag, take the candidates that reach the threshold, closest first, up to `most`."""
    taken: list[int] = []
    for tag in tags:
        passing = [n for n in among if cosines[n].get(tag, -1) >= threshold]
        taken += sorted(passing, key=lambda n: -cosines[n][tag])
    return list(dict.fromkeys(taken))[:most]
