"""Makes a client for a cluster, and says why a request to it failed, never showing a secret."""

import os
import re
import ssl
from base64 import b64decode
from collections.abc import Mapping
from http.client import responses
from pathlib import Path
from typing import Any, TypedDict, Unpack
from urllib.parse import unquote

import urllib3
from opensearchpy import ConnectionError as NoAnswerError
from opensearchpy import ConnectionTimeout, OpenSearch, TransportError

from es_dedup.credentials import authoriser, tls_context
from es_dedup.errors import ServerError, SettingsError, serverless
from es_dedup.server import running_url

# A large bulk on a busy cluster takes long, but a host that is gone must not hold up failover.
TIMEOUT = urllib3.Timeout(connect=15, read=120)
_CONNECTIONS_PER_HOST = 32
_REASON_LENGTH = 300

# The login runs to the last @, so no part of a password with / or # in it can pass for a host.
_AMAZON_SERVERLESS = re.compile(r"\.aoss\.(amazonaws\.com|[\w-]+\.on\.aws)\b", re.IGNORECASE)
_HOST = re.compile(
    r"""(?P<scheme>https?)://
        (?: (?P<user>[^:]*) (?: :(?P<password>.*) )? @ )?
        (?: (?P<name>[\w.-]+) | \[(?P<ipv6>[0-9a-f:.]+)\] )
        (?: :(?P<port>[0-9]{1,5}) )?
        (?P<path>/[a-z0-9_.~%/-]*)?""",
    re.VERBOSE | re.IGNORECASE,
)

# Where a server's reason goes on to quote a document, a query's value or a request's headers.
_QUOTATION = re.compile(
    r"\n|[.:]?\s*(Preview of field's value|For input string|The prefix of the first immense term"
    r"|Unrecognized token|The Canonical String)|(?<=failed to parse date field)"
)


class Options(TypedDict, total=False):
    """Each is also an environment variable: `ca_cert` is ES_DEDUP_CA_CERT."""

    ca_cert: str | Path | None
    client_cert: str | Path | None
    client_key: str | Path | None
    user: str | None
    password_file: str | Path | None
    api_key_file: str | Path | None
    aws_region: str | None
    aws_service: str | None


_VARIABLES = ("url", "password", "api_key", "client_key_password", *Options.__annotations__)


def connect(
    url: str | None = None, *, login: bool = True, **options: Unpack[Options]
) -> OpenSearch:
    """A client for `url`, else for ES_DEDUP_URL, else for the local node. Makes no request.

    `url` is one host, several with commas between, or an Elastic Cloud ID. Threads may share the
    client. It moves on to another host when one cannot be reached, and leaves every other retry to
    its caller. Unless `login`, it has no password, key or certificate of its own.
    """
    if unknown := options.keys() - Options.__annotations__.keys():
        raise SettingsError(f"Unknown connection options: {', '.join(sorted(unknown))}.")
    given = {name: str(value) for name, value in options.items() if value}
    environment = {
        name: value for name in _VARIABLES if (value := os.environ.get(f"ES_DEDUP_{name.upper()}"))
    }
    if url is None:
        url = environment.get("url")
    if url is None:
        # Any credentials in the environment are some cluster's, not the local node's.
        url, environment = running_url(), {}
    if url is None:
        raise ServerError(
            "No server to use. Start one with `es-dedup server start`, "
            "or name a cluster with --url or ES_DEDUP_URL."
        )
    hosts, in_url = _parse(_cloud_url(url) or url)
    if not login:
        trusted = given.get("ca_cert") or environment.get("ca_cert")
        given, environment, in_url = {"ca_cert": trusted} if trusted else {}, {}, {}
    return OpenSearch(
        hosts,
        http_auth=authoriser({**in_url, **given}, environment),
        ssl_context=tls_context({**environment, **given}, https=hosts[0]["use_ssl"]),
        timeout=TIMEOUT,
        pool_maxsize=_CONNECTIONS_PER_HOST,
        max_retries=len(hosts) - 1,
        retry_on_status=(),
    )


def check_offering(client: OpenSearch) -> None:
    """Amazon's serverless offering is known by its address, and Elastic's by its refusals."""
    if any(map(_AMAZON_SERVERLESS.search, _hosts(client))):
        raise ServerError(serverless("Amazon OpenSearch Serverless"))


def explain(error: TransportError, client: OpenSearch) -> str:
    """Why a request through `client`, ours or the caller's own, failed."""
    where = ", ".join(_hosts(client))
    if isinstance(error, ConnectionTimeout):
        return f"The request to {where} timed out. The server may be overloaded."
    if isinstance(error, NoAnswerError):
        return _explain_no_answer(_innermost(error), where)
    status = int(error.status_code)
    if status == 401:
        return (
            f"{where} refused the login (HTTP 401): the user, password or API key is wrong or "
            "missing. Set ES_DEDUP_USER and ES_DEDUP_PASSWORD, or ES_DEDUP_API_KEY."
        )
    if 300 <= status < 400:
        return f"{where} answered with a redirect. Use the cluster's own URL, not a dashboard's."
    # A body that is not JSON is a proxy's page, which may echo the request.
    body = error.info if isinstance(error.info, dict) else {}
    reason = root_cause(body.get("error") or body.get("message") or body.get("Message"))
    if "running in serverless mode" in reason:
        return serverless("Elastic Cloud Serverless")
    verb = "forbids the request" if status == 403 else "answered"
    return f"{where} {verb} (HTTP {status}): {reason or responses.get(status, 'no reason given')}"


def root_cause(error: object) -> str:
    """The `error` of a response, or of an item in one, on a line and without the text it quotes."""
    if isinstance(error, Mapping):
        match error.get("root_cause"):
            case [first, *_]:
                return root_cause(first)
        return ": ".join(filter(None, (root_cause(error.get(key)) for key in ("type", "reason"))))
    reason = _QUOTATION.split(str(error or ""), maxsplit=1)[0]
    if "authorization" in reason.lower():  # Gateways quote a header that they cannot parse.
        return "it does not accept this way of logging in"
    return reason if len(reason) <= _REASON_LENGTH else f"{reason[:_REASON_LENGTH]}..."


def _hosts(client: OpenSearch) -> list[str]:
    # Not `transport.hosts`, where a caller's client keeps the password from its URL.
    return [pair[0].host for pair in client.transport.connection_pool.connection_opts]


def _cloud_url(cloud_id: str) -> str | None:
    """A Cloud ID is a label, a colon, and `domain[:port]$cluster[:port]$kibana` in base64."""
    if "://" in cloud_id:
        return None
    try:
        encoded = cloud_id.strip().rpartition(":")[2].rstrip("=")
        domain, cluster = b64decode(f"{encoded}==").decode("ascii").split("$")[:2]
    except ValueError:
        return None
    (domain, _, shared_port), (cluster, _, port) = domain.partition(":"), cluster.partition(":")
    return f"https://{cluster}.{domain}:{port or shared_port or 443}"


def _parse(url: str) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """The hosts in `url`, and the user and password in it. No error repeats any part of it."""
    hosts, logins = [], set()
    for part in re.split(r"\s*,\s*(?=https?://)", url.strip(), flags=re.IGNORECASE):
        match = _HOST.fullmatch(part)
        if not match or not 0 < int(match["port"] or 1) < 65536:
            raise SettingsError(
                "The URL must look like https://host:9200 or http://host:9200, with commas "
                "between several, or be a Cloud ID. It is not shown here, in case it holds a "
                "password."
            )
        https = match["scheme"].lower() == "https"
        hosts.append(
            {
                "host": match["name"] or match["ipv6"],
                "port": int(match["port"] or (443 if https else 80)),
                "use_ssl": https,
                "url_prefix": (match["path"] or "").strip("/"),
            }
        )
        if match["user"] is not None:
            logins.add((unquote(match["user"]), unquote(match["password"] or "")))
    if len({host["use_ssl"] for host in hosts}) > 1:
        raise SettingsError("The hosts in the URL must be all https:// or all http://.")
    if len(logins) > 1:
        raise SettingsError("The hosts in the URL have different logins; a cluster needs one.")
    user, password = logins.pop() if logins else ("", "")
    return hosts, {name: value for name, value in (("user", user), ("password", password)) if value}


def _innermost(error: BaseException) -> BaseException:
    """The socket's or TLS's own error, from inside the HTTP libraries' wrappers."""
    for inner in (*error.args, getattr(error, "reason", None), error.__cause__):
        if isinstance(inner, BaseException):
            return _innermost(inner)
    return error


def _explain_no_answer(cause: BaseException, where: str) -> str:
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"The certificate of {where} is not trusted: {cause.verify_message.rstrip('.')}. "
            "Use a host name that it lists, and give a private CA with --ca-cert."
        )
    if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
        reason = str(cause.reason).lower().replace("_", " ")
        if re.search("certificate|unknown ca", reason):
            return f"{where} demands a client certificate that it trusts ({reason}): --client-cert."
        return f"TLS with {where} failed ({reason}). If it serves plain HTTP, use http://."
    if isinstance(cause, ConnectionResetError | BrokenPipeError | ssl.SSLEOFError):
        # Under TLS 1.3 a client that is still sending often misses the alert that says why.
        need = "a client certificate (--client-cert)" if where.startswith("https") else "https://"
        return f"{where} closed the connection. It may have stopped, or it may need {need}."
    if isinstance(cause, OSError):
        return f"Cannot reach {where}: {cause.strerror or cause}. Is the server running?"
    if type(cause).__module__.startswith("botocore"):
        return f"Cannot get AWS credentials: {root_cause(cause)}"
    # Only its name: an HTTP library's complaint may quote a header.
    return f"The request to {where} failed with {type(cause).__name__}. Is that OpenSearch's port?"
