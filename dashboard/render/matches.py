"""Marks what a search found, in text or in HTML that was rendered from it."""

import html
import re
from collections import deque
from collections.abc import Sequence

from django.utils.html import conditional_escape, escape
from django.utils.safestring import SafeString, mark_safe

from agents.core.search import Phrase, matches

# A search for one letter in a long result would otherwise fill the page with elements.
MOST_MARKS = 200

_TAG = re.compile(r"""(<(?:[^>"]|"[^"]*")*>)""")


def marked(content: str, phrases: Sequence[Phrase]) -> SafeString:
    """A match is looked for in the words that the HTML shows, so it may run across tags, and is never inside one."""
    markup = conditional_escape(content)
    if not phrases:
        return markup
    parts = _TAG.split(markup)
    texts = [html.unescape(text) for text in parts[::2]]
    ahead, offset = deque(matches("".join(texts), phrases)[:MOST_MARKS]), 0
    for number, text in enumerate(texts):
        parts[2 * number] = _with_marks(text, offset, ahead)
        offset += len(text)
    return mark_safe("".join(parts))


def _with_marks(text: str, offset: int, ahead: deque[tuple[int, int]]) -> str:
    """Takes from `ahead` the matches that end in this text, which begins at `offset`."""
    shown, done = "", 0
    while ahead and ahead[0][0] < offset + len(text):
        start, end = max(ahead[0][0] - offset, 0), ahead[0][1] - offset
        found = escape(text[start:end])
        shown += escape(text[done:start]) + (f'<mark class="match">{found}</mark>' if found.strip() else found)
        done = end
        if end > len(text):
            break
        ahead.popleft()
    return shown + escape(text[done:])
