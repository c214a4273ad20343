"""Says how an edit's text or a path differs from what is there, so that the model's next call can be right."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher, get_close_matches
from itertools import count, takewhile
from typing import NamedTuple

from agents.core.errors import InvalidArgument
from agents.core.text import as_json

MOST_COMPARED_LINES = 20_000
MOST_QUOTED = 200
MOST_SUGGESTED = 3
LEAST_LIKENESS = 0.8

_LOOKALIKES = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
# Each makes two lines equal if they differ only in that way. The first that fits names the difference.
_DIFFERENCES: dict[str, Callable[[str], str]] = {
    "the spaces at a line's end": str.rstrip,
    "indentation": str.strip,
    "whitespace": lambda line: "".join(line.split()),
    "quotes or dashes that look alike": lambda line: unicodedata.normalize("NFKC", line.strip()).translate(_LOOKALIKES),
    "letter case": lambda line: line.strip().casefold(),
}


class TextNotFound(InvalidArgument):
    """`quote` shows the line that differs. It is only for a member that has read the file, since no rule was asked."""

    def __init__(self, problem: str, quote: str = "") -> None:
        super().__init__(problem)
        self.quote = quote

    def quoting(self) -> InvalidArgument:
        return InvalidArgument(f"{self.problem} {self.quote}".strip())


class _Pair(NamedTuple):
    number: int
    actual: str
    wanted: str


def text_not_found(path: str, text: str, old: str) -> TextNotFound:
    missing = f"old_string does not occur in {path}."
    if (unnumbered := re.sub(r"(?m)^ *\d+\t", "", old)) != old and unnumbered in text:
        return TextNotFound(f"{missing} It holds read_file's line numbers. Leave them out.")
    lines, wanted = text.split("\n"), old.strip("\n").split("\n")
    start = _likeliest_start(lines, wanted)
    beside = () if start is None else zip(count(start + 1), lines[start:], wanted)
    pairs = [_Pair(*one) for one in beside]
    ends = (pairs[0], pairs[-1]) if pairs else ()  # The text may begin and end inside a line.
    differing = [one for one in pairs if one.wanted != one.actual and not (one in ends and one.wanted in one.actual)]
    if not differing:
        return TextNotFound(f"{missing} Read the file again and copy the text exactly, with its indentation.")
    first = differing[0]
    how = next((name for name, plain in _DIFFERENCES.items() if _are_all_equal(differing, plain)), None)
    place = f"line {first.number}" if len(pairs) == 1 else f"lines {pairs[0].number} to {pairs[-1].number}"
    verdict = f"It differs from {place} only in {how}." if how else f"It is most like {place}."
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, first.actual, first.wanted)))
    at = max(0, shared - MOST_QUOTED // 2)
    actual, written = (as_json(line[at : at + MOST_QUOTED]) for line in (first.actual, first.wanted))
    return TextNotFound(f"{missing} {verdict}", f"Line {first.number} has {actual}, where you wrote {written}.")


def _are_all_equal(pairs: list[_Pair], plain: Callable[[str], str]) -> bool:
    return all(plain(one.actual) == plain(one.wanted) for one in pairs)


def _likeliest_start(lines: list[str], wanted: list[str]) -> int | None:
    """Each wanted line that occurs votes for a start. If none does, the longest is compared with every line."""
    places = defaultdict(list)
    for index, line in enumerate(lines):
        places["".join(line.split())].append(index)
    places.pop("", None)
    found = ((offset, places.get("".join(line.split()), [])[:100]) for offset, line in enumerate(wanted[:1_000]))
    if votes := Counter(index - offset for offset, indexes in found for index in indexes if index >= offset):
        return votes.most_common(1)[0][0]
    longest = max(wanted, key=len)
    compared = [line.strip()[:MOST_QUOTED] for line in lines[:MOST_COMPARED_LINES]]
    closest = get_close_matches(longest.strip()[:MOST_QUOTED], compared, 1, LEAST_LIKENESS)
    return max(0, compared.index(closest[0]) - wanted.index(longest)) if closest else None


def similar_paths(path: str, known: Iterable[str], spell: Callable[[str], str]) -> str:
    """A sentence that names the files that `path` nearly is, and how they differ. Empty if there are none."""
    folder, name = posixpath.split(path)
    found: dict[str, list[str]] = defaultdict(list)
    for other in known:
        other_folder, _, other_name = other.rpartition("/")
        if other.casefold() == path.casefold():
            found["letter case"].append(other)
        elif other_name == name:
            found["its folder"].append(other)
        elif other_folder == folder and posixpath.splitext(other_name)[0] == posixpath.splitext(name)[0]:
            found["its extension"].append(other)
        elif other_folder == folder and SequenceMatcher(None, other_name, name).ratio() >= LEAST_LIKENESS:
            found["spelling"].append(other)
    how = next((one for one in ("letter case", "its extension", "its folder", "spelling") if found[one]), None)
    if how is None:
        return ""
    nearest = get_close_matches(path, found[how][:1_000], MOST_SUGGESTED, 0)
    return f"Did you mean {' or '.join(map(spell, nearest))}? That differs in {how}."
