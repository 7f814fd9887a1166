"""Errors whose message is meant for the user. The command line prints them without a traceback."""

import shlex

_FLAGS = {"filter_fields": "filter-field", "ignore_fields": "ignore-field"}
_on_command_line = False


class DedupError(Exception):
    """Something was not handled; the message names the cause."""


class InputError(DedupError, ValueError):
    """A file or a record cannot be used."""


class SettingsError(DedupError, ValueError):
    """A setting, or a file that one names, cannot be used."""


class IndexMismatchError(DedupError):
    """The index is missing, is not ours, or was built in a way that this client cannot match."""


class ServerError(DedupError):
    """The server could not be reached, refused a request, or answered it in part."""


def speak_of_options(wanted: bool = True) -> None:
    """From now on messages name the command line's options, not the API's keywords."""
    global _on_command_line
    _on_command_line = wanted


def speaks_of_options() -> bool:
    return _on_command_line


def spelled(keyword: str, value: object = None) -> str:
    """A setting as the user would give it: `--text-field body`, or `text_field='body'`."""
    if not _on_command_line:
        return f"{keyword}=" + ("..." if value is None else repr(value))
    flag = "--" + _FLAGS.get(keyword, keyword.replace("_", "-"))
    return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"


def needs_extra(feature: str, extra: str) -> str:
    advice = f"In es-dedup's source folder, run: pip install '.[{extra}]'"
    return f"{feature} needs the extra `{extra}`. {advice}"


def serverless(offering: str) -> str:
    return (
        f"{offering} cannot hold or be attached to an es-dedup index, which needs control of "
        "shards and refreshes. Use a hosted or self-managed cluster. `es-dedup dedup` and "
        "es_dedup.without_duplicates need no server"
    )
