"""Errors whose message is meant for the user. The command line prints them without a traceback."""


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


def needs_extra(feature: str, extra: str) -> str:
    advice = f"In es-dedup's source folder, run: pip install '.[{extra}]'"
    return f"{feature} needs the extra `{extra}`. {advice}"


def serverless(offering: str) -> str:
    return (
        f"{offering} cannot hold or be attached to an es-dedup index, which needs control of "
        "shards and refreshes. Use a hosted or self-managed cluster. `es-dedup dedup` and "
        "es_dedup.without_duplicates need no server"
    )
