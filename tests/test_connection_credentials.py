"""Each kind of credential, through a TLS proxy that demands it in front of the real server."""

import hashlib
import hmac
import logging
import os
import re
import ssl
import subprocess
import sys
import traceback
from base64 import b64encode
from urllib.parse import parse_qsl, quote

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from es_dedup import DedupError, DedupIndex
from es_dedup.connection import connect
from es_dedup.errors import SettingsError
from tests.proxy import Proxy, Response, pass_on
from tests.servers import failure

SECRET = "hunter2"
PASSWORD = f" {SECRET}:密码/@"
BASIC = "Basic " + b64encode(f"me:{PASSWORD}".encode()).decode()
API_KEY = b64encode(f"id:{SECRET}".encode()).decode()
SECRETS = (SECRET, BASIC.split()[1], API_KEY)
CA = trustme.CA()


@pytest.fixture(autouse=True)
def no_secret_is_logged(caplog):
    caplog.set_level(logging.DEBUG)
    yield
    assert_clean("\n".join(map(logging.Formatter().format, caplog.get_records("call"))))


@pytest.fixture(autouse=True)
def no_real_aws(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / f"file-{len(list(tmp_path.iterdir()))}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def trusted(file, monkeypatch):
    monkeypatch.setenv("ES_DEDUP_CA_CERT", str(file(CA.cert_pem.bytes())))


def assert_clean(text):
    assert not [secret for secret in SECRETS if secret in text]


def secure(url, hook=pass_on, *, name="127.0.0.1", client_certificate=False):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    CA.issue_cert(name).configure_cert(context)
    if client_certificate:
        context.verify_mode = ssl.CERT_REQUIRED
        CA.configure_trust(context)
    return Proxy(url, hook, tls=context)


def demand(header):
    return lambda request, forward: (
        forward(request) if request.headers.get("authorization") == header else Response(401)
    )


def works(client):
    assert_clean(f"{client!r} {vars(client.transport)} {vars(client.transport.get_connection())}")
    return "status" in client.cluster.health()


def test_certificates_are_verified(url, file):
    ca = file(CA.cert_pem.bytes())
    with secure(url) as proxy:
        assert "is not trusted: unable to get local issuer" in failure(connect(proxy.url))
        assert "is not trusted" in failure(
            connect(proxy.url, ca_cert=file(trustme.CA().cert_pem.bytes()))
        )
        assert not proxy.requests
        assert works(connect(proxy.url, ca_cert=ca))
    with secure(url, name="other.invalid") as proxy:
        assert "mismatch" in failure(connect(proxy.url, ca_cert=ca))


def test_a_ca_with_no_key_usage_as_opensearchs_guide_makes_it(url, file, tmp_path, monkeypatch):
    script = """
        openssl req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.pem -subj /CN=root
        openssl req -newkey rsa:2048 -nodes -keyout node.key -out node.csr -subj /CN=node
        echo subjectAltName=IP:127.0.0.1 > node.ext
        openssl x509 -req -in node.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile node.ext -out node.pem
    """
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True, capture_output=True)
    served = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    served.load_cert_chain(tmp_path / "node.pem", tmp_path / "node.key")

    def as_from_python_3_13(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    with Proxy(url, tls=served) as proxy:
        assert works(connect(proxy.url, ca_cert=tmp_path / "ca.pem"))
        assert "is not trusted" in failure(connect(proxy.url, ca_cert=file(CA.cert_pem.bytes())))
        by_name = proxy.url.replace("127.0.0.1", "localhost")
        assert "mismatch" in failure(connect(by_name, ca_cert=tmp_path / "ca.pem"))


@pytest.mark.parametrize("parts", ["0.0.1:{}$127$kibana", "0.0.1:443$127:{}$"])
def test_a_cloud_id_in_place_of_the_url(url, trusted, parts):
    with secure(url) as proxy:
        encoded = b64encode(parts.format(proxy.server_port).encode()).decode()
        assert works(connect(f"my deployment:{encoded}"))


def test_serverless_offerings_are_refused_by_name(url, index_name):
    with pytest.raises(DedupError, match="Amazon OpenSearch Serverless"):
        connect(url, aws_region="eu-west-1", aws_service="aoss")
    for host in ("x.eu-west-1.aoss.amazonaws.com", "x.aoss.eu-west-1.on.aws"):
        with pytest.raises(DedupError, match="Amazon OpenSearch Serverless"):
            DedupIndex(connect(f"https://{host}"), "a")  # makes no request
    DedupIndex(connect("https://search-x.aos.eu-west-1.on.aws"), "a")  # a managed domain

    def elastic(request, forward):
        reason = (
            "Settings [index.number_of_shards] are not available when running in serverless mode"
        )
        refusal = Response.of(
            400, {"error": {"type": "illegal_argument_exception", "reason": reason}}
        )
        return refusal if request.method == "PUT" else forward(request)

    with Proxy(url, elastic) as proxy, pytest.raises(DedupError, match="Elastic Cloud Serverless"):
        DedupIndex(connect(proxy.url), index_name).add(["一句话"])


def test_the_wrong_scheme(url):
    with secure(url) as proxy:
        assert "may need https://" in failure(connect(proxy.url.replace("https", "http")))
    assert "use http://" in failure(connect(url.replace("http", "https")))


def test_client_certificates(url, trusted, file, monkeypatch):
    mine, strange = CA.issue_cert("me"), trustme.CA().issue_cert("me")
    certificate, key = file(mine.cert_chain_pems[0].bytes()), mine.private_key_pem.bytes()
    encrypted = serialization.load_pem_private_key(key, None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(SECRET.encode()),
    )
    with secure(url, client_certificate=True) as proxy:
        assert "--client-cert" in failure(connect(proxy.url))
        assert "--client-cert" in failure(
            connect(proxy.url, client_cert=file(strange.private_key_and_cert_chain_pem.bytes()))
        )
        assert works(connect(proxy.url, client_cert=certificate, client_key=file(key)))
        assert works(
            connect(proxy.url, client_cert=file(mine.private_key_and_cert_chain_pem.bytes()))
        )
        with pytest.raises(SettingsError, match="ES_DEDUP_CLIENT_KEY_PASSWORD"):
            connect(proxy.url, client_cert=certificate, client_key=file(encrypted))
        monkeypatch.setenv("ES_DEDUP_CLIENT_KEY_PASSWORD", SECRET)
        assert works(connect(proxy.url, client_cert=certificate, client_key=file(encrypted)))


def test_passwords(url, trusted, file, monkeypatch):
    with secure(url, demand(BASIC)) as proxy:
        assert "refused the login" in failure(connect(proxy.url))
        wrong = failure(connect(proxy.url, user="me", password_file=file(SECRET)))
        assert "password or API key is wrong" in wrong
        assert_clean(wrong)
        assert works(connect(proxy.url, user="me", password_file=file(f"\ufeff{PASSWORD}\r\n")))
        for typed in (PASSWORD, quote(PASSWORD, safe="")):
            assert works(connect(proxy.url.replace("//", f"//me:{typed}@")))
        monkeypatch.setenv("ES_DEDUP_PASSWORD", PASSWORD)
        assert works(connect(proxy.url, user="me"))
        assert works(connect(proxy.url.replace("//", "//me@")))
        monkeypatch.setenv("ES_DEDUP_USER", "me")
        monkeypatch.setenv("ES_DEDUP_URL", proxy.url)
        assert works(connect())


def test_api_keys(url, trusted, file, monkeypatch):
    with secure(url, demand(f"ApiKey {API_KEY}")) as proxy:
        assert "refused the login" in failure(connect(proxy.url, api_key_file=file("wrong")))
        monkeypatch.setenv("ES_DEDUP_API_KEY", API_KEY)
        assert works(connect(proxy.url))
        monkeypatch.setenv("ES_DEDUP_USER", "me")
        with pytest.raises(SettingsError, match="not a password and an API key"):
            connect(proxy.url)
        # An option decides between the ways that the environment offers.
        assert works(connect(proxy.url, api_key_file=file(f"id:{SECRET}\n")))


def aws_signature(request, service):
    """Signature Version 4, written out so that botocore is not checked against itself."""
    signed = re.search(r"SignedHeaders=([^,]+)", request.headers["authorization"])[1]
    path, _, query = request.path.partition("?")
    pairs = sorted(
        (quote(name, safe=""), quote(value, safe="")) for name, value in parse_qsl(query, True)
    )
    canonical = [
        request.method,
        quote(path),
        "&".join(map("=".join, pairs)),
        "".join(f"{name}:{request.headers[name]}\n" for name in signed.split(";")),
        signed,
        hashlib.sha256(request.body).hexdigest(),
    ]
    moment = request.headers["x-amz-date"]
    scope = [moment[:8], "eu-west-1", service, "aws4_request"]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{SECRET}".encode()
    for part in (*scope, f"AWS4-HMAC-SHA256\n{moment}\n{'/'.join(scope)}\n{digest}"):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


@pytest.mark.parametrize("service", [None, "execute-api"])
def test_aws_signing(url, index_name, trusted, monkeypatch, service):
    def check(request, forward):
        if request.headers["authorization"].endswith(aws_signature(request, service or "es")):
            return forward(request)
        return Response.of(403, {"message": "The signature does not match."})

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "INVENTED")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_SESSION_TOKEN", f"token-{SECRET}")
    with secure(url, check) as proxy:
        client = connect(proxy.url, aws_region="eu-west-1", aws_service=service)
        assert works(client)
        client.bulk(
            index=index_name, body=[{"index": {"_id": "甲 +/1"}}, {"a b": "中文"}], refresh=True
        )
        assert client.get(index=index_name, id="甲 +/1", _source_includes="a b,c+*")["_source"] == {
            "a b": "中文"
        }
        assert client.count(index=f"{index_name}*")["count"] == 1
        assert proxy.requests[0].headers["x-amz-security-token"] == f"token-{SECRET}"
        assert "signature does not match" in failure(connect(proxy.url, aws_region="us-east-1"))


def test_aws_without_credentials_or_the_extra(monkeypatch):
    with pytest.raises(SettingsError, match="No AWS credentials"):
        connect("https://a.invalid", aws_region="eu-west-1")
    monkeypatch.setenv("AWS_PROFILE", "absent")
    with pytest.raises(SettingsError, match="absent"):
        connect("https://a.invalid", aws_region="eu-west-1")
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    with pytest.raises(SettingsError, match="extra `aws`"):
        connect("https://a.invalid", aws_region="eu-west-1")


@pytest.mark.parametrize(
    "response",
    [
        Response.of(401, {"error": f"bad login {BASIC}"}),
        Response.of(403, {"message": f"'{BASIC}' is not valid in the Authorization header"}),
        Response.of(403, {"message": f"No match.\n\nx-amz-security-token:{SECRET}"}),
        Response(400, f"<html>{BASIC}</html>".encode(), {"content-type": "text/html"}),
    ],
)
def test_a_secret_that_a_gateway_echoes_is_not_repeated(url, response, caplog):
    caplog.set_level(logging.INFO)  # At DEBUG the client logs whatever the server says.
    with Proxy(url, lambda request, forward: response) as proxy:
        assert_clean(failure(connect(proxy.url)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"user": "me"}, "ES_DEDUP_PASSWORD"),
        ({"user": f"me:{SECRET}"}, "name alone"),
        ({"password_file": SECRET.encode()}, "needs --user"),
        ({"user": "me", "password_file": SECRET}, "--password-file.*No such file"),
        ({"user": "me", "password_file": b"\n"}, "is empty"),
        ({"user": "me", "password_file": b"\xff" + SECRET.encode()}, "not UTF-8"),
        ({"api_key_file": f"{SECRET}\nsecond line".encode()}, "one word"),
        ({"user": "me", "aws_region": "x"}, "one way"),
        ({"aws_service": "es"}, "needs --aws-region"),
        ({"ca_cert": SECRET}, "--ca-cert.*No such file"),
        ({"ca_cert": SECRET.encode()}, "no PEM certificate"),
        ({"client_cert": SECRET.encode()}, "PEM certificate and its key"),
        ({"client_key": SECRET}, "needs --client-cert"),
    ],
)
def test_bad_settings_are_named_but_not_repeated(options, expected, file):
    """Bytes stand for a file that holds them."""
    options = {
        name: file(value) if isinstance(value, bytes) else value for name, value in options.items()
    }
    with pytest.raises(SettingsError, match=expected) as caught:
        connect("https://a.invalid", **options)
    assert_clean("".join(traceback.format_exception(caught.value)))


def test_a_certificate_with_plain_http_is_refused(trusted):
    with pytest.raises(SettingsError, match="not https"):
        connect("http://a.invalid")
