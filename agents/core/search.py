r"""What a person types into a search box, as a regular expression that Python and PostgreSQL read alike.

The databases disagree on letter case: SQLite folds only ASCII, and PostgreSQL follows its locale. So the expression
spells out each form of each letter, and relies on no flag and no class such as `\w`. The same expression finds the
rows and marks the match in them, and it needs no index, so it works on whatever is stored.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from agents.core.text import headline, storable

LONGEST_PHRASE, MOST_WORDS = 500, 8
# Characters before the match that an excerpt keeps. A lane of the flow has room for few.
LEAD_IN = 12

_SPACES = " \t\n\r\f\v\x85\xa0\u2009\u2028\u2029\u202f\u3000"
# Markdown that a page turns into a look: what hugs a word, and what stands between words.
_INLINE_MARKS, _BLOCK_MARKS = "*_`~[", ">#|-"
_LINK_TARGET = r"\]\([^() ]*\)"
# The letters that have a second spelling outside ASCII.
_NOT_PLAIN = re.compile(r"s{2,}|[^a-hj-z0-9]")
_LAST_CASED = 0x1E943


@dataclass(frozen=True)
class Phrase:
    """Words in their order, in any letter case and Unicode form, whatever spaces or Markdown lie between them."""

    typed: str = ""

    def __bool__(self) -> bool:
        return bool(self._folded)

    @cached_property
    def _folded(self) -> str:
        return _fold(" ".join(storable(self.typed).split())[:LONGEST_PHRASE].strip())

    @cached_property
    def pattern(self) -> str:
        return self._spelled(str)

    @cached_property
    def json_pattern(self) -> str:
        """Finds it in the values, and not the keys, of JSON that is stored as ASCII."""
        return self._spelled(lambda text: json.dumps(text)[1:-1]) + r'(?![^"\\]*":)'

    @cached_property
    def plain_part(self) -> str:
        """The longest run of ASCII that every match holds. Looking for that first is much quicker."""
        return max(_NOT_PLAIN.split(self._folded), key=len)

    def is_in(self, text: str) -> bool:
        return bool(re.search(self.pattern, text))

    def _spelled(self, stored: Callable[[str], str]) -> str:
        """A mark that was typed is never also skipped, so no text can be matched in two ways and take long."""
        inline, block = (
            [mark for mark in marks if mark not in self._folded] for marks in (_INLINE_MARKS, _BLOCK_MARKS)
        )
        link = [] if "]" in self._folded else [_LINK_TARGET]
        marks = f"{_one_of(inline, *link)}*" if inline or link else ""
        space = _one_of(map(stored, _SPACES))
        gap = f"{marks}{space}{_one_of(map(stored, [*_SPACES, *inline, *block]), *link)}*"
        pattern, before = "", " "
        for letter in re.findall("ss|.", self._folded):
            if " " not in (before, letter):
                pattern += f"{space}*" if _is_unspaced(before) and _is_unspaced(letter) else ""
                pattern += "" if before.isalnum() and letter.isalnum() else marks
            pattern += gap if letter == " " else _one_of(map(stored, _spellings(letter)))
            before = letter
        return pattern


@lru_cache(maxsize=64)
def each_word(typed: str) -> tuple[Phrase, ...]:
    """For a search that needs all its words, in any order."""
    return tuple(Phrase(word) for word in typed.split()[:MOST_WORDS])


def matches(text: str, phrases: Iterable[Phrase]) -> list[tuple[int, int]]:
    """Where the phrases are in the text, in order. Matches that touch or overlap are joined."""
    joined: list[tuple[int, int]] = []
    for start, end in sorted(one.span() for phrase in phrases if phrase for one in re.finditer(phrase.pattern, text)):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def excerpt(text: str, phrase: Phrase, limit: int = 160) -> str:
    """One line of the text that begins just before the first match, or nothing if there is no match."""
    if not (found := re.search(phrase.pattern, text)):
        return ""
    start = max(found.start() - LEAD_IN, text.rfind("\n", 0, found.start()) + 1)
    return ("…" if start else "") + headline(text[start:], max(limit, LEAD_IN + len(found[0]) + 1))


def _fold(text: str) -> str:
    """Turkish has a dotted and a dotless I in each case, and a search takes all four for one letter."""
    return unicodedata.normalize("NFC", text.casefold().replace("i\u0307", "i").replace("\u0131", "i"))


def _spellings(letter: str) -> set[str]:
    if letter == "ss":
        return {"ss", "sS", "Ss", "SS", *_other_cases()[letter]}
    cases = {letter, letter.upper(), *_other_cases().get(letter, ())}
    return cases | {unicodedata.normalize("NFD", case) for case in cases}


@cache
def _other_cases() -> dict[str, set[str]]:
    """By folded letter, the characters that fold to it. Symbols such as the kelvin sign are not taken for letters."""
    cases = defaultdict(set)
    for character in map(chr, range(_LAST_CASED + 1)):
        if character.casefold() != character or character == "\u0131":
            cases[_fold(character)].add(character)
    return {letter: found - {"\u017f", "\u212a"} for letter, found in cases.items()}


def _is_unspaced(letter: str) -> bool:
    """Chinese and Japanese have no spaces, so a line may break between any two characters."""
    return unicodedata.east_asian_width(letter[0]) == "W"


def _one_of(texts: Iterable[str], *patterns: str) -> str:
    """Python finds a class of characters much faster than a choice between them, so single ones form a class."""
    ordered = sorted(set(texts), key=lambda text: (-len(text), text))
    singles = "".join(_literal(text) for text in ordered if len(text) == 1)
    choices = [*(_literal(text) for text in ordered if len(text) > 1), *patterns]
    return f"(?:{'|'.join([*choices, f'[{singles}]'] if singles else choices)})" if choices else f"[{singles}]"


def _literal(text: str) -> str:
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)
