"""An application's own index, and what must hold of it once it is attached."""

import re
from collections import defaultdict
from urllib.parse import quote

from opensearchpy import helpers

from es_dedup.existing.source import Address
from tests.corpus import article

STORY, OTHER, THIRD = article("story"), article("other"), article("third")


class Source:
    def __init__(self, client, name):
        self.client, self.name = client, name

    def create(self, shards=2, settings=None, **body):
        settings = {"number_of_shards": shards, "number_of_replicas": 0, **(settings or {})}
        self.client.indices.create(index=self.name, body={"settings": settings, **body})
        return self

    def put(self, **documents):
        """Each is a text, or a whole action."""
        return self.bulk(
            {"_id": name, **({"text": given} if isinstance(given, str) else given)}
            for name, given in documents.items()
        )

    def delete(self, *ids):
        return self.bulk({"_op_type": "delete", "_id": name} for name in ids)

    def bulk(self, actions):
        helpers.bulk(self.client, actions, index=self.name)
        self.client.indices.refresh(index=self.name)
        return self

    def search(self, **body):
        return self.client.search(index=self.name, body={"size": 10_000, **body})["hits"]["hits"]

    def bodies(self):
        """Every document without our field."""
        return {
            Address.of(hit): {key: value for key, value in hit["_source"].items() if key != "dedup"}
            for hit in self.search()
        }

    def put_raw(self, name, text, **params):
        """A document exactly as it is typed."""
        self.client.index(index=self.name, id=name, body=text, refresh=True, **params)

    def stored(self):
        """Every document's version and stored text, less the field that we put at its end."""
        found = {}
        for hit in self.search(version=True, _source=False):
            path = f"/{hit['_index']}/_source/{quote(hit['_id'], safe='')}"
            params = {"routing": hit["_routing"]} if "_routing" in hit else None
            text = self.client.transport.get_connection().perform_request("GET", path, params)[2]
            found[hit["_id"]] = hit["_version"], re.sub(r',?"dedup":\{[^{}]*\}', "", text)
        return found

    def groups(self):
        """The ids in each group, its keeper first. A collapse and a filter agree with them."""
        members = defaultdict(list)
        for hit in self.search():
            members[hit["_source"]["dedup"]["group"]].append(hit)
        for hits in members.values():
            hits.sort(key=lambda hit: (not hit["_source"]["dedup"]["keeper"], hit["_id"]))
            assert [hit["_source"]["dedup"]["keeper"] for hit in hits[:2]] in (
                [True],
                [True, False],
            )
        assert len(self.search(collapse={"field": "dedup.group"}, _source=False)) == len(members)
        keepers = self.search(query={"term": {"dedup.keeper": True}}, _source=False)
        assert len(keepers) == len(members)
        return sorted([hit["_id"] for hit in hits] for hits in members.values())

    def shown(self):
        """What the manual's filter leaves of a search."""
        query = {"bool": {"must_not": {"term": {"dedup.keeper": False}}}}
        return sorted(hit["_id"] for hit in self.search(query=query))

    def marks(self):
        return {Address.of(hit).name: hit["_source"]["dedup"]["group"] for hit in self.search()}

    def state(self):
        """Changes with any write, and with any change to the mapping or settings."""
        stats = self.client.indices.stats(index=self.name, level="shards")["indices"]
        last = {
            (name, number): copies[0]["seq_no"]["max_seq_no"]
            for name, index in stats.items()
            for number, copies in index["shards"].items()
        }
        return last, self.client.indices.get(index=self.name)


def by_text(source):
    """The groups of a source whose copies are all exact."""
    groups = defaultdict(list)
    for address, body in source.bodies().items():
        groups[body.get("text") or address].append(address.id)
    return unordered(groups.values())


def unordered(groups):
    return sorted(map(sorted, groups))


def ids(answer):
    return [hit["_id"] for hit in answer["hits"]["hits"]]


def others(answer):
    """The hits of a folded search, each with the others of its story."""
    found = {hit["_id"]: hit["inner_hits"]["same_story"] for hit in answer["hits"]["hits"]}
    assert all(each["hits"]["total"]["value"] == len(ids(each)) for each in found.values())
    return {name: ids(each) for name, each in found.items()}
