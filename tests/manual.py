"""Reads a page of the manual as a reader would, and types its examples.

The blocks of a page run in order, in a folder that holds a copy of examples/.

| Block | What happens |
|---|---|
| `console` | Each `$ command` runs, and must print the lines that follow it |
| `sh`, `python`, `js` | It runs. A `text` or `json` block right after it is what it must print |
| Below `<!-- file: NAME -->` | It is saved under that name |
| Below `<!-- not run: WHY -->` | Only its commands and their options must exist |

In what is shown, `...` stands for anything. Spaces and seconds do not count, and lines may be left
out. Commands that install, test, measure or start a server are passed over.
"""

import io
import re
import shlex
import subprocess
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import playwright

from tests.helpers import COMMAND

SERVICE = "http://127.0.0.1:8000"  # stands for the port that `es-dedup http` is really given
_NODE = Path(playwright.__file__).with_name("driver") / "node"
_BLOCK = re.compile(
    r"^(?:<!-- (file|not run): ([^\n]+?) -->\n+)?```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL
)
_SETTING_UP = re.compile(
    r"(\w+=\S+ )*(pip |python3? -m |pytest|tests/run|docker |git |es-dedup server (start|st[oa]))"
)
_ELSEWHERE = re.compile(r"\w://(?!127\.0\.0\.1:8000)|localhost|:9200|--ray |Local(Node|Cluster)")
_INDEX = re.compile(r'(?:--index |--source |es-dedup attach |_URL/|DedupIndex\(.*?")([a-z][\w-]*)')


class Example(NamedTuple):
    kind: str  # a block's language, or "file"
    code: str
    shown: str = ""  # its output, or the file's name


def examples(page):
    blocks = list(_BLOCK.finditer(page))
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        marker, name, language, code = block.groups()
        if marker == "file":
            yield Example("file", code, name)
        elif marker:
            continue
        elif language == "console":
            for part in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
                command, _, shown = part.replace("\\\n", "").partition("\n")
                yield Example("sh", command, shown)
        elif language in ("sh", "python", "js"):
            is_next = following and not page[block.end() : following.start()].strip()
            is_output = is_next and not following[1] and following[3] in ("text", "json")
            yield Example(language, code, following[4] if is_output else "")
        elif re.match(r"(\$ )?es-dedup ", code):  # a command in another kind of block
            yield Example("sh", code)


def commands(page):
    """The words of each command on the page, whether it is run or only mentioned."""
    spans = re.findall(r"`([^`]+)`", _BLOCK.sub("", page))
    code = "\n".join([*spans, *(block[4] for block in _BLOCK.finditer(page))]).replace("\\\n", "")
    found = re.findall(r"(?:^|\$ |&& |\| |bin/)es-dedup ([a-z][^|&#\n]*)", code, re.MULTILINE)
    return [each.split() for each in found]


def indices(page):
    return set(_INDEX.findall("\n".join(each.code for each in examples(page))))


def needs_server(page):
    code = "\n".join(each.code for each in examples(page))
    return bool(indices(page) or re.search(r"connect\(|DedupIndex\(|ES_DEDUP_URL", code))


def is_shown(shown, printed):
    def squeezed(text):
        return "".join(re.sub(r"[\d.]+ m?s\b", "s", text).split())

    pieces = re.split(r"\n|\.\.\.|…", shown)
    pattern = ".*?".join(re.escape(squeezed(piece)) for piece in pieces if piece.strip())
    return bool(re.search(pattern, squeezed(printed)))


class Reader(ExitStack):
    """Runs one page's examples in the current folder. Closing it stops the page's service."""

    def __init__(self):
        super().__init__()
        self._names, self._service = {}, ""

    def follow(self, example):
        kind, code, shown = example
        if kind == "file":
            Path(shown).write_text(code, "utf-8")
            return
        if kind == "sh":
            code = self._without_setup(code)
        assert not _ELSEWHERE.search(code), f"this leaves the test: mark it `not run`:\n{code}"
        assert self._service or SERVICE not in code, f"no `es-dedup http` comes before:\n{code}"
        printed = getattr(self, f"_{kind}")(code.replace(SERVICE, self._service))
        printed = printed.replace(self._service or SERVICE, SERVICE)
        assert not code or is_shown(shown, printed), f"{code}\nprints:\n{printed}\nnot:\n{shown}"

    def _without_setup(self, code):
        lines = []
        for line in code.replace("\\\n", "").replace(".venv/bin/", "").splitlines():
            steps = [step for step in line.split(" && ") if not _SETTING_UP.match(step)]
            if steps and steps[-1].startswith("es-dedup http "):
                self._serve(shlex.split(steps.pop().rstrip(" &"), comments=True)[1:])
            lines.append(" && ".join(steps))
        return "\n".join(lines).strip()

    def _serve(self, arguments):
        command = [*COMMAND, *arguments, "--port", "0"]
        process = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.callback(process.kill)
        self._service = process.stdout.readline().strip()
        assert self._service, f"{command} did not start"

    def _sh(self, code):
        return _printed_by("bash", "-eo", "pipefail", "-c", code)

    def _js(self, code):
        return _printed_by(_NODE, "--input-type=module", "-e", code)

    def _python(self, code):
        with redirect_stdout(io.StringIO()) as printed:
            exec(code, self._names)
        return printed.getvalue()


def _printed_by(*command):
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    printed = done.stdout.decode()
    assert done.returncode == 0, f"{command[-1]}\nfails:\n{printed}"
    return printed
