"""The role in the manual allows every request that is sent. No security plugin is run here."""

import json
import re
from fnmatch import fnmatchcase
from pathlib import Path

from es_dedup import DedupIndex, attach, with_groups
from es_dedup.connection import connect
from tests.proxy import Proxy
from tests.sources import OTHER, STORY

PAGE = Path(__file__).parents[2] / "docs" / "connecting.md"
WRITE = "indices:data/write/"
# The actions that a request comes to on the server, on the node that takes it and on the shards.
ACTIONS = {
    "GET": ["indices:admin/get"],
    "PUT": ["indices:admin/create"],
    "DELETE": ["indices:admin/delete"],
    "GET _mapping": ["indices:admin/mappings/get"],
    "PUT _mapping": ["indices:admin/mapping/put"],
    "GET _settings": ["indices:monitor/settings/get"],
    "POST _refresh": ["indices:admin/refresh", "indices:admin/refresh[s]"],
    "POST _search": ["indices:data/read/search"],
    "POST _mget": ["indices:data/read/mget", "indices:data/read/mget[shard]"],
    "POST _bulk": [f"{WRITE}bulk", f"{WRITE}bulk[s]"],
    "PUT _doc": [f"{WRITE}index", f"{WRITE}bulk", f"{WRITE}bulk[s]"],
    "DELETE _doc": [f"{WRITE}delete", f"{WRITE}bulk", f"{WRITE}bulk[s]"],
}
CLUSTER_WIDE = {"indices:data/read/mget", f"{WRITE}bulk"}


def refused(requests, role, allowed):
    """Takes the requests, and returns their actions that the role lacks."""
    lacking = set()
    while requests:
        request = requests.pop()
        path = request.path.partition("?")[0].split("/")[1:]
        if path == ["_mget"]:
            path.insert(0, json.loads(request.body)["docs"][0]["_index"])
        kinds = re.findall(rb'^{"(index|update|delete)":{"_id"', request.body, re.MULTILINE)
        for action in ACTIONS[" ".join([request.method, *path[1:2]])] + [
            WRITE + k.decode() for k in kinds
        ]:
            granted = role["cluster_permissions"] if action in CLUSTER_WIDE else allowed[path[0]]
            if not any(fnmatchcase(action, pattern) for pattern in granted):
                lacking.add((path[0], action))
    return lacking


def test_the_role_covers_every_request(source, index, url):
    [role] = map(json.loads, re.findall(r"```json\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL))
    own, read, write = (each["allowed_actions"] for each in role["index_permissions"])
    source.create(1).put(a=STORY, b=STORY).put_raw("c", '{\n"text": "丙"}')
    with Proxy(url) as proxy:
        index = DedupIndex(connect(proxy.url), index.name)
        attach(index, source.name)
        assert refused(proxy.requests, role, {index.name: own, source.name: read}) == set()
        attach(index, source.name, write_back=True)
        list(with_groups([{"_id": "a", "text": OTHER}], index, source.name))
        index.query(STORY), index.regroup(), index.stats(), index.drop()
        sent = list(proxy.requests)
        assert refused(sent.copy(), role, {index.name: own, source.name: read + write}) == set()
        assert refused(sent, role, {index.name: own, source.name: read})
