"""Stories with known members, and what must hold of the stories in any index."""

import random

from es_dedup import DedupIndex, deduplicate
from es_dedup.stores.opensearch.store import DOCUMENTS
from tests.corpus import article


def version(story, number):
    """Any two of one story have eight paragraphs in common, and each has more of its own."""
    own = article(f"{story}/{number}", paragraphs=3 + 2 * number)
    text = f"{article(story, paragraphs=8)}\n{own}"
    return {"id": f"{story}-v{number}", "title": text[:14], "text": text}


def copy(record, name="copy"):
    return {**record, "id": f"{record['id']}-{name}", "text": f"（转载）{record['text']}"}


def roundup_and_items(titled=True):
    """Each item has a paragraph that the roundup lacks, so it is no duplicate."""
    items = [article(f"item{n}", paragraphs=6) for n in range(3)]
    given = [
        {"id": f"item{n}", "title": text[:14], "text": f"{text}\n{article(f'more{n}', 2)}"}
        for n, text in enumerate(items)
    ]
    headlines = "；".join(each["title"] for each in given)
    given.append({"id": "roundup", "title": f"早报：{headlines}", "text": "\n".join(items)})
    return given if titled else [{"id": each["id"], "text": each["text"]} for each in given]


def planted(stories, seed=0):
    """Shuffled, and each id starts with its story."""
    versions = [version(f"s{story}", number) for story in range(stories) for number in range(3)]
    given = versions + [copy(each) for each in versions[::2]]
    random.Random(seed).shuffle(given)
    return given


def firsts(given):
    """The right story for each of `planted`."""
    first = {}
    return {r["id"]: first.setdefault(r["id"].partition("-")[0], r["id"]) for r in given}


def stories_in(records, **settings):
    result = deduplicate(records, stories=True, **settings)
    return {document.id: result.story_of(document) for document in result.documents}


def stored_stories(client, name):
    """Each document's story. Each has it from a stored keeper, which for a keeper is earlier."""
    client.indices.refresh(index=name)
    index = DedupIndex(client, name)
    entries = {each.document.id: each for each in index.store.scan(DOCUMENTS)}
    for own, entry in entries.items():
        leader = entries[entry.leader] if entry.leader else None
        assert entry.story == (leader.story if leader else own)
        assert not leader or leader.keeper is None
        assert not entry.follows or leader.document.place < entry.document.place
    stories = {own: entry.story for own, entry in entries.items()}
    assert index.stories_of([*entries, "not stored"]) == stories
    return stories
