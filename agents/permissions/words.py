"""One shell word: whether it is plain, and what it stands for once its quotes are gone."""

import re
from dataclasses import dataclass

from agents.core.text import storable

_VARIABLE = r"\$(?:[A-Za-z_]\w*+|\{[A-Za-z_]\w*+\}|[0-9?#@*!])"
_PIECE = re.compile(
    rf"""
      '(?P<single>[^']*+)'
    | "(?P<double>(?:[^"\\$`]|\\.|{_VARIABLE}|\$(?=["|)/ ]))*+)"
    | \\(?P<escaped>.)
    | (?P<bare>[^ \t\n'"\\$`;&|<>()]++|{_VARIABLE}|\$(?![^ \t]))
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
PLAIN_WORD = re.compile(f"(?:{_PIECE.pattern})+", _PIECE.flags)

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(?:\[.*\])?\+?=", re.ASCII)
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')
_EXPANDS = re.compile(r"[$*?\[]|(?:^|[=:])~")


@dataclass(frozen=True)
class Word:
    """`value` has no quotes. It is what the program receives only if the word is `literal`."""

    value: str
    plain: bool = True
    literal: bool = True
    assigns: str = ""


def read_word(source: str) -> Word:
    """A plain word runs nothing when it expands: it holds only text, quotes, globs and simple variables."""
    assignment = _ASSIGNMENT.match(source)
    assigns = assignment[1] if assignment else ""
    if source.startswith("#") or storable(source) != source or not PLAIN_WORD.fullmatch(source):
        return Word(source, plain=False, literal=False, assigns=assigns)
    pieces = list(_PIECE.finditer(source))
    active = "".join(map(_active_text, pieces))
    has_braces = any(mark in active.partition("{")[2] for mark in (",", ".."))
    return Word("".join(map(_value, pieces)), literal=not (has_braces or _EXPANDS.search(active)), assigns=assigns)


def _value(piece: re.Match[str]) -> str:
    if piece["double"]:
        return _ESCAPE_IN_QUOTES.sub(r"\1", piece["double"])
    return piece["single"] or piece["bare"] or (piece["escaped"] or "").strip("\n")


def _active_text(piece: re.Match[str]) -> str:
    """The characters of the piece to which the shell may still give a meaning."""
    has_variable = re.search(_VARIABLE, _ESCAPE_IN_QUOTES.sub(" ", piece["double"] or ""))
    return piece["bare"] or ("$" if has_variable else "")
