"""The two stages of a query. A candidate is its place in `cosines`, which go by tag."""

from collections.abc import Iterable, Mapping, Sequence

Cosines = Sequence[Mapping[str, float]]


def screening_stage(
    cosines: Cosines, tags: Sequence[str], threshold: float, size: int
) -> list[int]:
    """The comparison list."""
    return list(_gather(cosines, range(len(cosines)), tags, threshold, size))


def check_stage(
    cosines: Cosines, listed: Sequence[int], tags: Sequence[str], threshold: float, wanted: int
) -> Iterable[tuple[int, str]]:
    """The results, each with the tag of the section that brought it in."""
    return _gather(cosines, listed, tags, threshold, wanted).items()


def _gather(
    cosines: Cosines, among: Sequence[int], tags: Sequence[str], threshold: float, most: int
) -> dict[int, str]:
    """Tag by tag, take the candidates that reach the threshold, closest first, up to `most`."""
    taken: dict[int, str] = {}
    for tag in tags:
        passing = [n for n in among if n not in taken and cosines[n].get(tag, -1) >= threshold]
        passing.sort(key=lambda n: -cosines[n][tag])
        taken |= dict.fromkeys(passing[: most - len(taken)], tag)
    return taken
