"""Texts that only say that there is no text. Many different works have the same one."""

import re
from functools import lru_cache

from es_dedup.text.markup import plain_text

_LONGEST = 200  # characters
_MISSING = (
    "(?:an? |the )?(?:abstract|summary|description|content|text|full text|details?|information)"
)
_PLACEHOLDER = re.compile(
    rf"\W*(?:(?:n/?a|none|null|nan|tb[ad]|not (?:available|provided|applicable))\W*$"
    rf"|no {_MISSING}(?:\W*$| (?:is |was )?(?:available|provided|given|found|yet)\b)"
    rf"|{_MISSING} (?:is |was )?(?:not (?:yet )?(?:available|provided)|unavailable|missing)\b"
    rf"|this \w+ (?:has no|does not have) {_MISSING}"
    r"|(?:暂无|暂缺|无|没有)(?:相关|中文)?(?:摘要|简介|内容|正文|描述|介绍|数据|信息)?\W*$"
    r"|(?:摘要|简介|内容|正文)?(?:暂无|暂缺|缺失|待补充|从?略)\W*$)",
    re.IGNORECASE,
)


def is_placeholder(text: str) -> bool:
    return len(text) <= _LONGEST and _says_nothing(text)


@lru_cache(256)  # short texts come in floods
def _says_nothing(text: str) -> bool:
    return bool(_PLACEHOLDER.match(plain_text(text)))
