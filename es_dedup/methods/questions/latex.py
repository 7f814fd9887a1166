"""LaTeX as the plain text that says the same: `\\dfrac{x^{2}}{3}` is `(x^2/3)`.

One pass with a stack, so broken or deeply nested input costs linear time. An unknown command stays,
with its braces, and so tells two questions apart.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

BLANK = "__"

_TOKEN = re.compile(
    r"(\\(?:(?:left|right|[bB]igg?[lr]?)(?![a-zA-Z]) *+(?:\\?[{}]|\.)?|[a-zA-Z]++|.)|[{}^_]|~++)"
)
_SIZED = re.compile(r"\\(?:left|right|[bB]igg?[lr]?)(?![a-zA-Z]) *\\?\.?")
_SIMPLE = r"(?:[0-9]++(?:\.[0-9]++)?|[^\W\d_])"
_SIMPLE_START = re.compile(_SIMPLE)
_SCRIPT = re.compile(rf"-?{_SIMPLE}|[+*]|-")
_DIVISOR = re.compile(rf"√?{_SIMPLE}(?:[_^]{_SIMPLE}){{0,2}}|\([^()]*+\)")
_PRODUCT = re.compile(r"(?:[^-+±/()]|\([^()]*+\))*+")
_ROOT_INDEX = re.compile(r" *\[([^\[\]]{1,20})\]")
_DEEPEST = 40  # braces below this are text

_STYLES = """text textrm textbf textit textsf texttt textnormal textup emph mbox hbox mathrm mathbf
    mathit mathsf mathtt mathbb boldsymbol bm operatorname mathop ensuremath ce""".split()  # noqa: SIM905
_HIDDEN = ["hspace", "vspace", "phantom", "color", "begin", "end"]
_FRACTIONS = ["frac", "dfrac", "tfrac", "cfrac"]
_MARKS = {"overrightarrow": "vec", "bar": "overline", "widehat": "hat"} | {
    name: name for name in ("vec", "overline", "hat", "dot", "ddot", "tilde", "boxed")
}
_FUNCTIONS = frozenset(
    """sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh log ln lg exp lim min max gcd det
    mod""".split()  # noqa: SIM905
)
_ARGUMENTS = (
    dict.fromkeys([*_STYLES, *_HIDDEN, *_MARKS, "sqrt", "underline", "uline"], 1)
    | dict.fromkeys(["^", "_", "textsuperscript", "textsubscript"], 1)
    | dict.fromkeys([*_FRACTIONS, "textcolor"], 2)
)


@dataclass(slots=True)
class _Open:
    """A group in braces, which has no name, or a command that waits for its arguments."""

    name: str = ""
    pieces: list[str] = field(default_factory=list)
    index: str = ""  # of a root


def plain_latex(text: str, symbols: Mapping[str, str]) -> str:
    """`symbols` gives the text of the commands that take no argument."""
    is_latex = "\\" in text or "$" in text  # otherwise braces are sets, and a tilde is a range
    stack = [_Open()]
    too_deep = 0

    def add(piece: str) -> None:
        stack[-1].pieces.append(piece)
        while (top := stack[-1]).name and len(top.pieces) == _ARGUMENTS[top.name]:
            stack.pop()
            stack[-1].pieces.append(_apply(top))

    def give_up_commands() -> None:
        while stack[-1].name:
            command = stack.pop()
            name = command.name if command.name in "^_" else f"\\{command.name} "
            stack[-1].pieces.append(name + " ".join(command.pieces))

    parts = _TOKEN.split(text.replace("\\textbackslash\\%", "%"))
    for number, part in enumerate(parts):
        if not part:
            continue
        if number % 2 == 0:
            if stack[-1].name:
                part = _feed(part, stack, add)
            if part:
                add(part)
        elif part == "{" and len(stack) < _DEEPEST:
            stack.append(_Open())
        elif part == "{":
            too_deep += 1
            add(part)
        elif part == "}":
            give_up_commands()
            if too_deep or len(stack) == 1:
                too_deep = max(too_deep - 1, 0)
                add(part)
                continue
            inside = "".join(stack.pop().pieces)
            after_unknown = stack[-1].pieces and stack[-1].pieces[-1].startswith("\\")
            is_set = not is_latex or "," in inside or "|" in inside
            add(f"{{{inside}}}" if not stack[-1].name and (is_set or after_unknown) else inside)
        elif part[0] == "~":
            if not stack[-1].name:
                add(_tilde(part, parts[number - 1], parts[number + 1], is_latex))
        elif part in symbols:
            add(symbols[part])
        elif (name := part.removeprefix("\\")) in _ARGUMENTS and len(stack) < _DEEPEST:
            if part == "_" and not _opens_subscript(parts, number):
                add(part)
            else:
                stack.append(_Open(name))
        elif name in _FUNCTIONS or name.isspace():
            add(f" {name} ")
        elif sized := _SIZED.match(part):
            add(part[sized.end() :])
        else:
            add(f"{part} " if name.isalpha() else part)

    while len(stack) > 1:  # what was never closed is text
        give_up_commands()
        if len(stack) > 1:
            inside = "".join(stack.pop().pieces)
            stack[-1].pieces.append(f"{{{inside}")
    return "".join(stack[0].pieces)


def script(mark: str, text: str) -> str:
    """A superscript (`^`) or subscript (`_`), written so that its end is beyond doubt."""
    text = text.replace(" ", "")
    if mark == "^" and text in ("°", "'", "''", "st", "nd", "rd", "th"):
        return text
    if not text:
        return ""
    return f"{mark}{text} " if _SCRIPT.fullmatch(text) else f"{mark}({text})"


def underlined(text: str) -> str:
    """A blank, or the text between two of them: which words are underlined can be the question."""
    return f"{BLANK}{text}{BLANK}" if text.strip(" ~_\u3000\xa0") else BLANK


def _feed(text: str, stack: list[_Open], add: Callable[[str], None]) -> str:
    """Give waiting commands their arguments from unbraced text, and return the rest of it."""
    while (command := stack[-1]).name and (text := text.lstrip()):
        if command.name == "sqrt" and not command.index and (index := _ROOT_INDEX.match(text)):
            command.index, text = f"[{index[1]}]", text[index.end() :]
        elif command.name in "^_" and not _SIMPLE_START.match(text):
            stack.pop()  # typed by hand, as in 2^(n+1), and already plain
            add(command.name)
        else:
            typed = command.name in "^_" and _SIMPLE_START.match(text)  # 2^10 means 2^{10}
            length = typed.end() if typed else 1
            add(text[:length])
            text = text[length:]
    return text


def _opens_subscript(parts: list[str], number: int) -> bool:
    """Underscores in a row are a blank."""
    before, after = parts[max(number - 2, 0) : number], parts[number + 1 : number + 3]
    return before != ["_", ""] and after != ["", "_"]


def _tilde(tildes: str, before: str, after: str, is_latex: bool) -> str:
    is_range = len(tildes) == 1 and before.rstrip("$")[-1:].isdigit()
    return tildes if not is_latex or (is_range and after.lstrip("$")[:1].isdigit()) else " "


def _apply(command: _Open) -> str:
    name, last = command.name, command.pieces[-1]
    if name in _FRACTIONS:
        above, below = (piece.replace(" ", "") for piece in command.pieces)
        above = above if _PRODUCT.fullmatch(above) else f"({above})"
        return f"({above}/{below})" if _DIVISOR.fullmatch(below) else f"({above}/({below}))"
    if name in ("^", "textsuperscript"):
        return script("^", last)
    if name in ("_", "textsubscript"):
        return script("_", last)
    if name == "sqrt":
        return script(f"√{command.index}", last) or "√"
    if name in ("underline", "uline"):
        return underlined(last)
    if name in _MARKS:
        return f"\\{_MARKS[name]}({last})" if last.strip() else "□"
    if name == "begin" and last.endswith("matrix"):
        return f" {last} "  # a determinant is not a matrix
    return " " if name in _HIDDEN else last
