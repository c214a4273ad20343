"""A file as a model sees it, and how a change to that text is made in the file.

A model sees LF line ends, no byte order mark, and U+FFFD for each byte that is not UTF-8.
"""

import re
from functools import cache
from typing import Literal

from agents.core.errors import InvalidArgument
from agents.core.text import storable

LineEnds = Literal["LF", "CRLF", "CR", "mixed", ""]

BOM = "\ufeff"

_NAMES: dict[str, LineEnds] = {"\n": "LF", "\r\n": "CRLF", "\r": "CR"}
_LINE_END = re.compile("\r\n|\r|\n")
_INVALID_BYTE = re.compile("[\udc80-\udcff]")
# What a file may hold where it is shown with these characters.
_EXACTLY = {"\n": r"(?:\r\n|\r(?!\n)|\n)", "\ufffd": "[\ufffd\udc80-\udcff]"}


def require_text(path: str, content: bytes) -> bytes:
    if b"\0" in content:
        raise InvalidArgument(f"{path} holds NUL bytes, so it is binary or UTF-16. Use a command on it.")
    return content


def decoded(content: bytes) -> str:
    """Gives a file's exact text, in which a byte that is not UTF-8 is a lone surrogate."""
    return content.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def shown(content: bytes) -> str:
    return with_lf(storable(decoded(content).removeprefix(BOM)))


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def has_invalid_bytes(text: str) -> bool:
    return bool(_INVALID_BYTE.search(text))


def line_ends(text: str) -> LineEnds:
    """Names the line ends of a text. The name is empty if it has none."""
    used = [_NAMES[end] for end, count in _count_ends(text).items() if count]
    return "mixed" if len(used) > 1 else used[0] if used else ""


def rewrite(text: str, wanted: str, usual_end: str = "") -> str:
    """Changes `text` so that it is shown as `wanted`, which has LF line ends.

    What lies before the first difference and after the last is kept exactly. The lines in between keep their line ends
    if they are as many as before, and otherwise get the one that the text mostly has.
    """
    seen = with_lf(storable(text))
    start = _shared_start(seen, wanted)
    kept = _shared_start(seen[start:][::-1], wanted[start:][::-1])
    end, (first, *lines) = len(seen) - kept, wanted[start : len(wanted) - kept].split("\n")
    ends = _LINE_END.findall(text, _exact_position(text, start), _exact_position(text, end))
    if len(ends) != len(lines) or "\r" in ends:
        ends = [usual_end or _usual_end(text)] * len(lines)
    return splice(text, start, end, first + "".join(ending + line for ending, line in zip(ends, lines, strict=True)))


def rewrite_each(text: str, old: str, wanted: str) -> str:
    """Does that at every place which is shown as `old`. What lies between them is kept exactly."""
    usual_end, pieces = _usual_end(text), [""]
    rewritten = cache(lambda place: rewrite(place, wanted, usual_end))
    for number, piece in enumerate(re.split(f"({''.join(_EXACTLY.get(one) or re.escape(one) for one in old)})", text)):
        if piece := rewritten(piece) if number % 2 else piece:
            last = pieces[-1][-1:]
            pieces.append(_joined(last, piece)[len(last) :])
    return "".join(pieces)


def splice(text: str, start: int, end: int, new: str) -> str:
    """Puts `new`, exactly as it is, between two positions that are counted in the text as it is shown."""
    start, end = _exact_position(text, start), _exact_position(text, end)
    if has_invalid_bytes(text[start:end]) or ("\ufffd" in new and has_invalid_bytes(text)):
        raise InvalidArgument(
            "This would rewrite bytes that are not UTF-8, which are shown as \ufffd, so nothing was written. "
            "Use edit_file on the text between them, one place at a time, or use a command."
        )
    return _joined(_joined(text[:start], new), text[end:])


def _shared_start(one: str, other: str) -> int:
    differences = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _usual_end(text: str) -> str:
    counts = _count_ends(text)
    return max(counts, key=counts.__getitem__)


def _count_ends(text: str) -> dict[str, int]:
    pairs = text.count("\r\n")
    return {"\n": text.count("\n") - pairs, "\r\n": pairs, "\r": text.count("\r") - pairs}


def _exact_position(text: str, position: int) -> int:
    """Each CRLF before a position was shown as one character."""
    for pair in re.finditer("\r\n", text):
        if pair.start() >= position:
            break
        position += 1
    return position


def _joined(left: str, right: str) -> str:
    """A CR and an LF that end two lines must not fuse into the end of one."""
    return left + ("\n" if left.endswith("\r") and right.startswith("\n") else "") + right
