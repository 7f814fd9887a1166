"""A folded search shows each caller only what the real security plugin would."""

import json

import pytest
import urllib3
from opensearchpy import OpenSearch, TransportError

from es_dedup import DedupIndex, StorySearch, attach, connect
from tests.corpus import article
from tests.secured import manuals_role
from tests.service.support import serving
from tests.sources import OTHER, STORY, ids, others
from tests.test_connection_credentials import CA, secure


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
    own = secured.user(manuals_role())
    with serving(own, secured.index_name, *options, ES_DEDUP_HTTP_TOKEN="sesame") as service:

        def caller(**limits):
            rights = {"index_patterns": [source.name], "allowed_actions": ["read"], **limits}
            login = secured.user({"index_permissions": [rights]}).rpartition("@")[0]
            hers = OpenSearch(f"{login}@127.0.0.1:{service.port}")
            return lambda **body: hers.search(index=source.name, body={"sort": ["n"], **body})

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
        assert service.pool.request("GET", path, headers={"authorization": "Bearer sesame"}).status == 401  # fmt: skip
        stranger = urllib3.util.parse_url(secured.user({"index_permissions": []})).auth
        headers = urllib3.make_headers(basic_auth=stranger)
        assert service.ask("GET", path, **headers)[0] == 403
        for hidden in (f"/documents/{source.name}/secret-1", f"/groups/{source.name}/a"):
            status, answer = service.ask("GET", hidden, **headers)
            assert (status, "secret" in str(answer)) == (401, False)


def test_the_callers_client_has_no_login_of_ours(url, tmp_path, monkeypatch):
    CA.cert_pem.write_to_path(authority := tmp_path / "ca.pem")
    CA.issue_cert("me").private_key_and_cert_chain_pem.write_to_path(own := tmp_path / "me.pem")
    for name, value in {"CA_CERT": authority, "CLIENT_CERT": own, "API_KEY": "key"}.items():
        monkeypatch.setenv(f"ES_DEDUP_{name}", str(value))
    with secure(url, client_certificate=True) as proxy:
        connect(proxy.url).cluster.health()
        with pytest.raises(TransportError):
            connect(proxy.url, login=False).cluster.health()
    sent = []
    with secure(url) as proxy:
        proxy.hook = lambda request, forward: sent.append(request.headers) or forward(request)
        connect(proxy.url, login=False).cluster.health()
    assert ["authorization" in headers for headers in sent] == [False]


def test_nearest_neighbours_fold_too(secured):
    """Here, as only this server has the k-NN plugin."""
    field = {"type": "knn_vector", "dimension": 2, "method": {"name": "hnsw", "engine": "lucene"}}
    source = secured.source.create(1, {"knn": True}, mappings={"properties": {"at": field}})
    texts = [STORY, *map(article, range(12)), STORY, OTHER, STORY]
    source.put(**{f"d{n}": {"text": text, "at": [n, 0]} for n, text in enumerate(texts)})
    attach(index := DedupIndex(secured.admin, secured.index_name), source.name)
    near = {"query": {"knn": {"at": {"vector": [0, 0], "k": 14}}}, "size": 1}
    assert others(StorySearch(index, source.name).search(near)) == {"d0": ["d13"]}
