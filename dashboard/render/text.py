"""Text in which nothing can hide: control and direction-changing characters are spelled out."""

import re

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

# Tab and line feed stay, and so do joiners and selectors after the emoji and scripts that need them.
_HIDDEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ufff9-\ufffb"
    r"\u034f\u115f\u1160\u17b4\u17b5\u206a-\u206f\u2800\u3164\uffa0\U000e0000-\U000e01ef]"
    r"|(?<![^\x00-\x7f])[\u200c\u200d\ufe00-\ufe0f](?!\u20e3)"
)


def spelled_out(text: str) -> str:
    """Still plain text, for an attribute or a text node."""
    return _HIDDEN.sub(_code_point, text)


def visible(text: str) -> SafeString:
    return mark_safe(_HIDDEN.sub(lambda found: f'<span class="control">{_code_point(found)}</span>', escape(text)))


def _code_point(found: re.Match[str]) -> str:
    return f"‹U+{ord(found[0]):04X}›"  # noqa: RUF001
