"""The manual's role, missing rights and hidden fields, under Elasticsearch's own security."""

import pytest

from es_dedup import DedupError, DedupIndex, attach, connect
from tests import servers
from tests.existing import rights
from tests.existing.rights import OWN, READ, WRITE
from tests.secured import elasticsearch_files, logged_in, manuals_role

pytestmark = pytest.mark.slow

DOCUMENTS = {"query": '{"term": {"desk": "city"}}'}
FIELDS = {"field_security": {"grant": ["*"], "except": ["desk"]}}


def role(*entries, **changes):
    changed = manuals_role(1)
    for entry in entries:
        changed["indices"][entry].update(changes)
    return changed


ROLES = {
    "manual": role(),
    "cannot-store": role(OWN, privileges=["read", "manage"]),
    "cannot-read": role(READ, privileges=["view_index_metadata"]),
    "cannot-write": role(WRITE, privileges=["maintenance"]),
    "has-some-documents": role(READ, WRITE, **DOCUMENTS),
    "has-some-fields": role(READ, WRITE, **FIELDS),
    "reads-some-fields": role(READ, **FIELDS),
}


@pytest.fixture(scope="module")
def secured_url():
    files = elasticsearch_files(ROLES)
    with servers.started(servers.ELASTICSEARCH_VERSION, servers.SECURITY, files=files) as url:
        yield url


def index_for(secured, user):
    return DedupIndex(connect(logged_in(secured.url, user)), secured.index_name)


def test_the_role_is_enough_for_every_command(secured, tmp_path):
    rights.runs_every_command(secured, logged_in(secured.url, "manual"), tmp_path)


def test_the_role_is_enough_for_with_groups(secured):
    rights.groups_bulk_actions(secured, logged_in(secured.url, "manual"))


@pytest.mark.parametrize(
    ("user", "right"),
    [("cannot-store", "write"), ("cannot-read", "read"), ("cannot-write", "write")],
)
def test_a_missing_right_is_named(secured, user, right):
    with pytest.raises(DedupError, match=f"lacks the right indices:data/{right}"):
        attach(index_for(secured, user), rights.with_desks(secured).name, write_back=True)


@pytest.mark.parametrize(("user", "visible"), [("has-some-documents", 2), ("has-some-fields", 3)])
def test_a_limit_on_reading_and_writing(secured, user, visible):
    rights.reads_and_cannot_write_back(
        rights.with_desks(secured), index_for(secured, user), visible
    )


def test_a_limit_on_reading_alone_loses_nothing(secured):
    """The right to write lifts it, where OpenSearch refuses the writes."""
    before = (source := rights.with_desks(secured)).stored()
    assert attach(index_for(secured, "reads-some-fields"), source.name, write_back=True).marked == 3
    assert source.stored() == before
