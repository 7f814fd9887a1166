"""Servers that demand a login: what they need to start, and their users."""

import json
import re
import shutil
import uuid
from contextlib import ExitStack
from pathlib import Path

import trustme
from opensearchpy import OpenSearch

from tests.sources import Source

PASSWORD = "Only-for-tests-7"  # everyone's
_HASH = "$2b$04$17WdjFP/GkXxl5j/xUOh9uL/70lDXILbR2XSk8ptBlSwzeGrVKUAS"  # its bcrypt, in 4 rounds
_PAGE = Path(__file__).parents[1] / "docs" / "connecting.md"
_API = "/_plugins/_security/api"


def configure_opensearch(home):
    """Gives the server in `home` a certificate and an administrator. Returns its settings."""
    config, authority = home / "config", trustme.CA(key_type=trustme.KeyType.RSA)
    node = authority.issue_cert("127.0.0.1", common_name="node", key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(config / "ca.pem")
    node.cert_chain_pems[0].write_to_path(config / "node.pem")
    node.private_key_pem.write_to_path(config / "node.key")
    own = shutil.copytree(home / "plugins/opensearch-security/config", config / "opensearch-security")  # fmt: skip
    admin = {"hash": _HASH, "backend_roles": ["admin"]}
    users = {"_meta": {"type": "internalusers", "config_version": 2}, "admin": admin}
    (own / "internal_users.yml").write_text(json.dumps(users))
    return {
        "plugins.security.ssl.transport.pemcert_filepath": "node.pem",
        "plugins.security.ssl.transport.pemkey_filepath": "node.key",
        "plugins.security.ssl.transport.pemtrustedcas_filepath": "ca.pem",
        "plugins.security.allow_default_init_securityindex": True,
        "plugins.security.restapi.roles_enabled": ["all_access"],
    }


def elasticsearch_files(roles):
    """Its configuration for a user of each role, named like it. The bare server can store none."""
    roles = {
        "admin": {"cluster": ["all"], "indices": [{"names": ["*"], "privileges": ["all"]}]},
        **roles,
    }
    return {
        "roles.yml": "".join(f"{name}: {json.dumps(role)}\n" for name, role in roles.items()),
        "users": "".join(f"{name}:{_HASH}\n" for name in roles),
        "users_roles": "".join(f"{name}:{name}\n" for name in roles),
    }


def logged_in(url, user="admin"):
    return url.replace("://", f"://{user}:{PASSWORD}@")


def manuals_role(place=0):
    """OpenSearch's, then Elasticsearch's. `dedup-*` are our indices and `articles*` the sources."""
    roles = re.findall(r"```json\n(.*?)```", _PAGE.read_text("utf-8"), re.DOTALL)
    return json.loads(roles[place])


class Secured(ExitStack):
    """One test's users and indices, which are deleted on leaving `with`.

    `source`, not yet created, and `index_name` fit the patterns of the manual's role.
    """

    def __init__(self, url):
        super().__init__()
        self.url = url
        self.admin = self.enter_context(OpenSearch(logged_in(url), timeout=120))
        own = uuid.uuid4().hex[:12]
        self.source, self.index_name = Source(self.admin, f"articles-{own}"), f"dedup-{own}"
        for name in (self.source.name, self.index_name):
            self.callback(self.admin.indices.delete, index=name, ignore=404)

    def user(self, role):
        """A URL with the login of a new user of OpenSearch's, who has only this role."""
        name, request = f"user-{uuid.uuid4().hex[:12]}", self.admin.transport.perform_request
        # The stock configuration gives everyone some rights, which would hide a gap in a role.
        self.admin.security.delete_role_mapping(role="own_index", ignore=404)
        account = {"hash": _HASH, "opendistro_security_roles": [name]}
        for kind, body in (("roles", role), ("internalusers", account)):
            request("PUT", path := f"{_API}/{kind}/{name}", body=body)
            self.callback(request, "DELETE", path)
        return logged_in(self.url, name)
