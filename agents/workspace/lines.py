"""A file as a model sees it, and the way back to its bytes.

A model sees LF line ends, no byte order mark, and U+FFFD for each byte that is not UTF-8.
"""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest

from agents.core.errors import InvalidArgument
from agents.core.text import storable

# Matching takes quadratic time at worst. In a longer changed stretch, lines are paired by position.
MAX_MATCHED_LINES = 3000

_SHOWN_AS_UNKNOWN = re.compile("[\ufffd\udc80-\udcff]")


def require_text(path: str, content: bytes) -> bytes:
    if b"\0" in content:
        raise InvalidArgument(f"{path} holds NUL bytes, so it is binary or UTF-16. Use a command on it.")
    return content


def shown(content: bytes) -> str:
    return with_lf(storable(content.decode("utf-8-sig", "surrogateescape")))


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def rewrite(content: bytes, text: str) -> bytes:
    """The bytes that are shown as `text`, keeping all that they can of `content`."""
    mark = BOM_UTF8 if content.startswith(BOM_UTF8) else b""
    old = content.removeprefix(mark).splitlines(keepends=True)
    new = with_lf(text.removeprefix("\ufeff") if mark else text).encode().splitlines(keepends=True)
    usual_end = Counter(filter(None, map(_line_end, old))).most_common(1)
    return mark + b"".join(_rewritten(old, new, usual_end[0][0] if usual_end else b"\n"))


def _rewritten(old: list[bytes], new: list[bytes], usual_end: bytes) -> Iterator[bytes]:
    for same, before, after in _stretches([shown(line).encode() for line in old], new):
        if same:
            yield from old[before]
            continue
        lines = _with_unknown_bytes(b"".join(old[before]), b"".join(new[after])).splitlines(keepends=True)
        for line, replaced in zip_longest(lines, old[before], fillvalue=b""):
            yield line.replace(b"\n", _line_end(replaced) or usual_end)


def _stretches(old: list[bytes], new: list[bytes]) -> Iterator[tuple[bool, slice, slice]]:
    """Cut both lists into stretches that are the same, or not."""
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    before, after = slice(start, len(old) - end), slice(start, len(new) - end)
    yield True, slice(start), slice(start)
    if max(before.stop, after.stop) - start > MAX_MATCHED_LINES:
        yield False, before, after
    else:
        for tag, a, b, c, d in SequenceMatcher(None, old[before], new[after]).get_opcodes():
            yield tag == "equal", slice(start + a, start + b), slice(start + c, start + d)
    yield True, slice(before.stop, None), slice(after.stop, None)


def _shared(old: list[bytes], new: list[bytes]) -> int:
    differences = (number for number, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))


def _with_unknown_bytes(old: bytes, new: bytes) -> bytes:
    """Put back, in order, the bytes that were shown as U+FFFD."""
    unknown = _SHOWN_AS_UNKNOWN.findall(old.decode(errors="surrogateescape"))
    first, *rest = new.decode().split("\ufffd")
    if not rest or not unknown:
        return new
    if len(set(unknown)) > 1 and len(unknown) != len(rest):
        raise InvalidArgument(
            "These lines hold bytes that are not UTF-8, shown as \ufffd, and it is unclear which of them you keep. "
            "Keep all of them or none, or change one line at a time."
        )
    restored = (unknown[number % len(unknown)] + piece for number, piece in enumerate(rest))
    return (first + "".join(restored)).encode(errors="surrogateescape")


def _line_end(line: bytes) -> bytes:
    return line[len(line.rstrip(b"\r\n")) :]
