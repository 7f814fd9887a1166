"""What a question bank or an answer sheet adds to a cleaned question: labels and a typed answer."""

import re

from es_dedup.methods.questions.cleaning import END

_TYPE = "[单多]选|(?:[单多]|不定)项选择|选择|"
_TYPE += "填空|判断|解答|简答|计算|应用|附加|问答|论述|材料|综合|证明"
_LABEL = rf"(?:{_TYPE}|[必选][考做答])题?|[0-9]{{1,3}}(?:\.[05])?分"
# In square brackets, any short word with a serial number is one: [闯关1].
_BRACKETED = (
    rf"[(\[](?:(?:{_LABEL})[,，、;/| ]{{0,2}}){{1,4}}[)\]]|\[[\u4e00-\u9fff]{{2,4}}[0-9]{{1,2}}\]"
)
_OPENING = re.compile(
    rf"\0(?:(?:{_BRACKETED})(?![的是为和与中])|(?:{_TYPE})题(?:[:.、]|(?=[(\[]))){{1,4}} ?(?=[^\0])"
)
# After a letter or a sign, these would be part of a formula, as in P(B).
TYPED_CHOICE = re.compile(
    r"\((?:(?<=[\u3400-\u9fff?。.,，:].)[A-H](?:[,，、]?[A-H]){0,4}|(?<=[a-z]{2}.)[A-H])\)"
)
TYPED_TRUTH = re.compile(r"\((?<=[\u3400-\u9fff。.].)[√×对错]\)(?![^\0])")


def without_labels(batch: str) -> str:
    """For cleaned questions, each closed by END."""
    return _OPENING.sub(END, END + batch)[1:]


def without_answers(batch: str) -> str:
    """Good enough for keys, which only propose. The verdict also asks where the options are."""
    return TYPED_TRUTH.sub("()", TYPED_CHOICE.sub("()", batch))
