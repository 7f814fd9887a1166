"""What a programming exercise asks for. Its copies drop the imports, the types and the examples."""

import re

_DECLARATION = re.compile(r"^[ \t]*+(?:[\w<>\[\],*&]++ ){1,5}(\w+) ?\(.*[:{)]\s*$", re.MULTILINE)
_COMMENT = re.compile(
    r"""(["']{3})(.*?)\1 | /\*(.*?)\*/ | ((?:^[ \t]*+(?://|\#[ ]|--[ ])[^\n]*+\n?)++)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_EXAMPLE = r">>>|assert[ (]|(?i:(?:for )?examples?(?: ?\d)? *(?:[:,]|$))|[示样]例 ?\d? *:"


def task_in(question: str) -> str:
    """Its function's description, or else its text, up to any examples. Empty if that is all."""
    if "\n" not in question:
        return ""
    names, described = _DECLARATION.findall(question), question
    if names and (comments := _COMMENT.findall(question)):  # earlier ones are of helpers
        described = max(("".join(each[1:]) for each in comments[-2:]), key=len)
    call = rf"|{names[-1]}\(" if names else ""
    example = re.search(rf"^[ \t/*#-]*+(?:{_EXAMPLE}{call})", described, re.MULTILINE)
    task = described[: example.start()] if example else described
    return "" if task == question else task
