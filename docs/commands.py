"""Write commands.md from the commands' own help: python docs/commands.py"""

import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import typer
from es_dedup.cli.commands import app

PAGE = Path(__file__).with_suffix(".md")
_START = """# Commands

<!-- Generated from the commands' help. Change that, then run: python docs/commands.py -->

`es-dedup COMMAND --help` prints the same. Options that several commands share are at the end.
An option marked … may be repeated.
"""
_CODE = re.compile(r"(`[^`]*`)|(?<![\w-])(--method \w+|--[a-z][\w-]*)|([*<|])")


class Parameter(NamedTuple):
    panel: str  # its box in the help
    name: str
    row: str


def reference() -> str:
    commands = dict(_leaves(typer.main.get_command(app)))
    taken = {name: list(_parameters(command)) for name, command in commands.items()}
    uses = Counter(each for own in taken.values() for each in own if each.panel)
    panels: dict[str, list[Parameter]] = {}
    for each in (each for each, count in uses.items() if count > 1):
        panels.setdefault(each.panel, []).append(each)
    rows = (
        f"| [`{name}`](#{_anchor(name)}) | {_marked(_paragraphs(command)[0])} |"
        for name, command in commands.items()
    )
    blocks = [_START.strip(), "\n".join(["| Command | Does |", "|---|---|", *rows])]
    for name, command in commands.items():
        blocks += [f"## {name}", *_description(command)]
        blocks += _table(each for each in taken[name] if uses[each] < 2)
        if shared := list(_shared(taken[name], panels)):
            blocks.append(f"Also takes {'; '.join(shared)}.")
    for panel, members in panels.items():
        blocks += [f"## {panel} options", *_table(members)]
    return "\n\n".join(blocks) + "\n"


def _leaves(group: Any, above: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _leaves(command, f"{above}{name} ")
        else:
            yield above + name, command


def _parameters(command: Any) -> Iterator[Parameter]:
    for each in command.params:
        if each.hidden:
            continue
        name = usage = each.metavar or each.name.upper()
        if each.param_type_name == "option":
            name, value = each.opts[0], "" if each.is_flag else f" {each.metavar or 'VALUE'}"
            usage = ", ".join(each.opts + each.secondary_opts) + value
        notes = [_marked(each.help or ""), "Required." * each.required]
        if each.show_default and (type(each.show_default) is str or each.default):
            default = each.show_default if type(each.show_default) is str else each.default
            notes.append(f"Default: {default}.")
        usage = f"`{usage}`".replace("|", r"\|") + " …" * bool(getattr(each, "multiple", False))
        row = f"| {usage} | {' '.join(filter(None, notes))} |"
        yield Parameter(each.rich_help_panel or "", name, row)


def _paragraphs(command: Any) -> list[str]:
    return [" ".join(each.split()) for each in inspect.cleandoc(command.help).split("\n\n")]


def _description(command: Any) -> Iterator[str]:
    examples = []
    for paragraph in _paragraphs(command):
        if (line := paragraph.removeprefix("Example: ")).startswith("es-dedup "):
            examples.append(line)
        else:
            yield _marked(paragraph)
    yield "\n".join(["```sh", *examples, "```"])


def _shared(taken: list[Parameter], panels: dict[str, list[Parameter]]) -> Iterator[str]:
    for panel, members in panels.items():
        link = f"the [{panel.lower()} options](#{_anchor(panel)}-options)"
        own = [f"`{each.name}`" for each in members if each in taken]
        others = [f"`{each.name}`" for each in members if each not in taken]
        if len(own) > len(others):
            yield link + f" except {', '.join(others)}" * bool(others)
        elif own:
            yield f"{', '.join(own)} of {link}"


def _table(parameters: Iterable[Parameter]) -> list[str]:
    rows = [each.row for each in parameters]
    return ["\n".join(["| Argument or option | Meaning |", "|---|---|", *rows])] if rows else []


def _marked(text: str) -> str:
    """Help is plain text. Options become code, and nothing else becomes markup."""
    return _CODE.sub(lambda m: m[1] or (f"`{m[2]}`" if m[2] else f"\\{m[3]}"), text)


def _anchor(heading: str) -> str:
    return heading.lower().replace(" ", "-")


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
