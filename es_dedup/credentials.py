"""Turns connection settings into what proves who we are, and checks who the server is.

No message here repeats a setting's value, not even a file's name: a secret may have been typed in
its place.
"""

import logging
import re
import ssl
from base64 import b64encode
from collections.abc import Callable, Mapping
from pathlib import Path

from es_dedup.errors import SettingsError, needs_extra, serverless

# From a request's method, URL and body to the headers that authorise it. Unlike a pair or a header
# given to the client, a function shows nothing in a repr.
Authorise = Callable[[str, str, bytes | None], dict[str, str]]

_KINDS = {
    "a password": {"user", "password", "password_file"},
    "an API key": {"api_key", "api_key_file"},
    "AWS signing": {"aws_region", "aws_service"},
}


def authoriser(given: Mapping[str, str], environment: Mapping[str, str]) -> Authorise | None:
    """The one way to log in that `given` names, or else that `environment` names."""
    kinds = _kinds(given) or _kinds(environment)
    if len(kinds) > 1:
        raise SettingsError(f"Choose one way to log in, not {' and '.join(kinds)}.")
    if not kinds:
        return None
    settings = {**environment, **given}
    if kinds == ["AWS signing"]:
        return _aws_signer(settings)
    if kinds == ["an API key"]:
        header = _api_key_header(_secret("api_key", given) or _secret("api_key", environment))
    else:
        password = _secret("password", given) or _secret("password", environment)
        header = _basic_header(settings.get("user", ""), password)
    return lambda method, url, body: {"authorization": header}


def tls_context(settings: Mapping[str, str], *, https: bool) -> ssl.SSLContext | None:
    """A context that verifies the server, against `ca_cert` if set, else the system's CAs."""
    if not https:
        if named := sorted(settings.keys() & {"ca_cert", "client_cert", "client_key"}):
            raise SettingsError(f"{_option(named[0])} is set, but the URL is not https://.")
        return None
    try:
        context = ssl.create_default_context(cafile=settings.get("ca_cert"))
    except OSError as error:
        raise _unusable(_option("ca_cert"), error, "it holds no PEM certificate") from None
    # Python 3.13 turns this on, and then rejects a CA with no key usage, as OpenSearch's guide
    # makes it. It checks only a certificate's form: the chain and host name are still verified.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if "client_cert" in settings:
        try:
            # With no password at all, OpenSSL would stop to ask for one.
            password = settings.get("client_key_password", "")
            context.load_cert_chain(settings["client_cert"], settings.get("client_key"), password)
        except OSError as error:
            raise _unusable(
                f"{_option('client_cert')} or {_option('client_key')}",
                error,
                "they must be a PEM certificate and its key. "
                "An encrypted key needs ES_DEDUP_CLIENT_KEY_PASSWORD",
            ) from None
    elif "client_key" in settings:
        raise SettingsError(f"A client key needs {_option('client_cert')}.")
    return context


def _kinds(settings: Mapping[str, str]) -> list[str]:
    return [kind for kind, names in _KINDS.items() if names & settings.keys()]


def _secret(name: str, settings: Mapping[str, str]) -> str:
    """The secret in the file that `settings` name for it, else its value there, else nothing."""
    file = f"{name}_file"
    if file not in settings:
        return settings.get(name, "")
    try:
        secret = Path(settings[file]).read_text("utf-8-sig").rstrip("\n")
    except (OSError, ValueError) as error:
        raise _unusable(_option(file), error, "it is not UTF-8 text") from None
    if not secret:
        raise SettingsError(f"The file in {_option(file)} is empty.")
    return secret


def _basic_header(user: str, password: str) -> str:
    if not user:
        raise SettingsError(f"A password needs {_option('user')}.")
    if ":" in user or not password:
        raise SettingsError(
            f"Give the user's name alone, and the password in ES_DEDUP_PASSWORD or in the file "
            f"named by {_option('password_file')}."
        )
    return f"Basic {_base64(f'{user}:{password}')}"


def _api_key_header(key: str) -> str:
    key = key.strip()
    # Checked here because the HTTP library's complaint about a header quotes it.
    if not re.fullmatch(r"[!-~]+", key):
        raise SettingsError("The API key must be one word: its encoded form, or ID:KEY.")
    return f"ApiKey {_base64(key) if ':' in key else key}"


def _aws_signer(settings: Mapping[str, str]) -> Authorise:
    if "aws_region" not in settings:
        raise SettingsError(f"AWS signing needs {_option('aws_region')}.")
    if settings.get("aws_service") == "aoss":
        raise SettingsError(serverless("Amazon OpenSearch Serverless"))
    try:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import BotoCoreError
        from botocore.session import Session
    except ImportError:
        raise SettingsError(needs_extra("AWS signing", "aws")) from None
    try:
        credentials = Session().get_credentials()
    except BotoCoreError as error:
        raise SettingsError(f"Cannot get AWS credentials: {error}") from None
    if credentials is None:
        raise SettingsError(
            "No AWS credentials were found. "
            "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    service, region = settings.get("aws_service", "es"), settings["aws_region"]
    logging.getLogger("botocore.auth").addFilter(_holds_no_token)

    # Not opensearch-py's signer: it signs a space in a parameter as +, where SigV4 demands %20.
    def sign(method: str, url: str, body: bytes | None) -> dict[str, str]:
        request = AWSRequest(method, url.replace("+", "%20"), data=body)
        signer = SigV4Auth(credentials.get_frozen_credentials(), service, region)
        request.headers["X-Amz-Content-SHA256"] = signer.payload(request)
        signer.add_auth(request)
        return dict(request.headers)

    return sign


def _holds_no_token(record: logging.LogRecord) -> bool:
    """At DEBUG, botocore logs all that it signs, the session token included."""
    return "x-amz-security-token" not in record.getMessage()


def _base64(text: str) -> str:
    return b64encode(text.encode("utf-8", "surrogateescape")).decode()


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')} (ES_DEDUP_{name.upper()})"


def _unusable(option: str, error: Exception, bad_content: str) -> SettingsError:
    unreadable = isinstance(error, OSError) and not isinstance(error, ssl.SSLError)
    cause = getattr(error, "strerror", None) if unreadable else bad_content
    return SettingsError(f"Cannot use the file in {option}: {cause}.")
