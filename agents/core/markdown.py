"""Puts untrusted text into Markdown so that it stays text, and takes plain words out of it."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from agents.core.text import headline, storable

if TYPE_CHECKING:
    from markdown_it.token import Token

# All that is markup in the middle of a line, and what turns an address into a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![a-z\d])_|_(?![a-z\d])|:(?=[^\s\d])|(?<=www)\.", re.IGNORECASE)
# A forge may copy a pull request's body into a commit, where it reads these words even inside a fence.
_CLOSING = re.compile(
    r"\b(clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|reopen(?:s|ed)?|implement(?:s|ed|ing)?)"
    r"(?=[\s:]+(?:issues?\s+)?(?:[\w./-]*[#!]\d|GH-\d|https?://))",
    re.IGNORECASE,
)
_WORD_JOINER = "\u2060"


def escaped(value: object) -> str:
    """One line for a table's cell. A forge would still find mentions and issues in it, so use `code` for a forge."""
    return _MARKUP.sub(r"\\\g<0>", headline(str(value), 500))


def code(text: str, limit: int = 200) -> str:
    """One line in a code span, where a forge looks for no mention, issue, link, image or HTML."""
    line = closing_nothing(headline(text, limit))
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line or ' '}`"


def fenced(text: str, language: str = "text") -> str:
    """In a fence that is longer than any that the text holds. It must start at the margin."""
    fence, lines = _ticks(text, 3), storable(text).strip("\n").rstrip()
    return f"{fence}{language}\n{lines}\n{fence}" if text.strip() else ""


def closing_nothing(text: str) -> str:
    """Puts an invisible character into each phrase such as `fixes #12`, so that no forge acts on it."""
    return _CLOSING.sub(rf"\1{_WORD_JOINER}", text)


def without_sigils(text: str) -> str:
    """One line that mentions nobody and names no issue, for a subject or a title, where nothing can be quoted."""
    return " ".join(re.sub(r"\S+://\S+|@(?=\w)|[#!](?=\d)|(?<=\bGH)-(?=\d)", " ", text, flags=re.I).split())


def with_fence_closed(markdown: str) -> str:
    """Ends a fence that was left open, which would turn inside out each fence that is written after it."""
    last = _blocks(f"{markdown}\n\nafter")[-1]
    return f"{markdown}\n{last.markup}" if last.type == "fence" else markdown


def within(markdown: str, room: int, note: str) -> str:
    """The whole text if it fits, or else as many of its first blocks as do, and the note."""
    if len(markdown) <= room:
        return markdown
    lines = re.split(r"\r\n?|\n", markdown)
    starts = ("\n".join(lines[: block.map[0]]) for block in _blocks(markdown) if block.map)
    fitting = max((start for start in starts if len(start) + len(note) < room), key=len, default="")
    return f"{fitting.rstrip()}\n\n{note}".lstrip()


@lru_cache(maxsize=512)
def opening_words(markdown: str, limit: int) -> str:
    """The start of a text as one line, without its markup."""
    from markdown_it import MarkdownIt  # slow to import

    pieces = (child for token in MarkdownIt("js-default").parse(markdown[: 4 * limit]) for child in _inline(token))
    return headline("".join(pieces), limit)


def _inline(token: "Token") -> list[str]:
    return [*(" " if one.type.endswith("break") else one.content for one in token.children or ()), " "]


def _blocks(markdown: str) -> list["Token"]:
    from markdown_it import MarkdownIt  # slow to import

    return [token for token in MarkdownIt().parse(markdown) if token.level == 0]


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
