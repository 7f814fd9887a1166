"""A folded search shows each caller only what the real security plugin would."""

import json

import urllib3
from opensearchpy import OpenSearch

from tests.corpus import article
from tests.secured import manuals_role
from tests.service.support import serving
from tests.sources import OTHER, STORY, ids, others


def test_no_caller_learns_of_a_document_that_is_hidden_from_her(secured):
    texts = {"secret-1": STORY, "a": STORY, "b": OTHER} | {f"f{n}": article(n) for n in range(20)}
    texts |= {"c": STORY, "secret-2": STORY, "secret-3": OTHER}
    source = secured.source.create().put(
        **{
            name: {"text": text, "n": n, "title": "", "is_secret": "secret" in name}
            for n, (name, text) in enumerate(texts.items())
        }
    )
    options = "--source", source.name, "--follow"
    with serving(secured.user(manuals_role()), secured.index_name, *options) as service:

        def caller(**limits):
            rights = {"index_patterns": [source.name], "allowed_actions": ["read"], **limits}
            login = secured.user({"index_permissions": [rights]}).rpartition("@")[0]
            own = OpenSearch(f"{login}@127.0.0.1:{service.port}")
            return lambda **body: own.search(index=source.name, body={"sort": ["n"], **body})

        assert others(caller()(size=1)) == {"secret-1": ["a", "c", "secret-2"]}

        public = caller(dls=json.dumps({"term": {"is_secret": False}}))
        first = public(size=2, explain=True)
        assert others(first) == {"a": ["c"], "b": []}
        assert first["hits"]["total"]["value"] == 22
        rest = public(size=50, search_after=first["hits"]["hits"][-1]["sort"])
        assert ids(rest) == [f"f{n}" for n in range(20)]
        assert "secret-" not in json.dumps([first, rest, public(size=50)])

        # Folding rests on the text, and would tell of one that she may not read.
        assert others(caller(fls=["~title"])(size=1)) == {"secret-1": ["a", "c", "secret-2"]}
        blind = caller(fls=["~text"])(size=50)
        assert ids(blind) == list(texts) and STORY[:20] not in json.dumps(blind, ensure_ascii=False)

        # The service's own login, which may read everything, never stands in for a caller's.
        path = f"/{source.name}/_search"
        nobody = service.pool.request("GET", path)
        assert nobody.status == 401 and "Basic" in nobody.headers["www-authenticate"]
        stranger = urllib3.util.parse_url(secured.user({"index_permissions": []})).auth
        headers = urllib3.make_headers(basic_auth=stranger)
        assert service.ask("GET", path, **headers)[0] == 403
        for hidden in (f"/documents/{source.name}/secret-1", f"/groups/{source.name}/a"):
            status, answer = service.ask("GET", hidden, **headers)
            assert (status, "secret" in str(answer)) == (403, False)
