"""Hides secret values in text, before the text is stored, shown or sent.

A distinctive value is hidden wherever it appears. An ordinary one, such as `postgres` or a port, is hidden only where
it stands after its name, so that other text stays readable. A mask never spans lines, so line numbers stay right.
"""

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote

from agents.core.secret_values import is_ordinary, is_secret_name, looks_random, passwords_in_urls, secret_parts
from agents.core.text import storable

HIDDEN = "[hidden]"
# A shorter value could be in a file by chance.
SHORTEST_SEARCHED = 8
SHORTEST_FRAGMENT = 4
# A member's token is stored only as a digest, so it is known by how it begins.
MEMBER_TOKEN = "swarmweb_member_"

Named = tuple[str, str]
Span = tuple[int, int]

_TOKEN_LENGTH = 43
_TOKEN = re.compile(rf"{MEMBER_TOKEN}[\w-]{{{_TOKEN_LENGTH}}}")
_LONGEST_SEPARATOR = 48
_SEPARATOR = re.compile(r"""\\?["']?(?:[ \t]{0,20}(?:=>|[=:>])[ \t]{0,20}|(?P<blank>[ \t]{1,20}))\\?["']?""")
_GOES_ON = re.compile(r"\w|[./:-]\w")
# How a long line or a long output says that it was cut.
_CUT = re.compile(r"\n?\[… [^\]\n]{0,200}\]\n?|…")


class Secrets:
    """A set of secret values.

    Every one of `variables` is hidden after its name. Of `settings`, only those that are secret by their name or their
    look are. `published` is the part of `public_candidates` that the repository's own commits already hold.
    """

    def __init__(
        self, variables: Iterable[Named] = (), settings: Iterable[Named] = (), published: Collection[str] = ()
    ) -> None:
        self._published = published
        self._anywhere: set[str] = set()
        self._after_name: dict[str, set[str]] = defaultdict(set)
        self._in_url: set[str] = set()
        variables, settings = list(variables), list(settings)
        self._given = [*variables, *settings]
        for name, value in variables:
            self._add(name, value, is_variable=True)
        for name, value in settings:
            self._add(name, value, is_variable=False)
        self._spellings = {spelling for value in self._anywhere for spelling in _spellings_of(value)}

    def _add(self, name: str, value: str, *, is_variable: bool) -> None:
        lines = [line.strip() for line in storable(value).splitlines()]
        for line in (line for line in lines if line and line != HIDDEN and not line.startswith("-----")):
            parts = set(secret_parts(name, line))
            is_sensitive = is_secret_name(name)
            self._anywhere |= {one for one in parts if is_sensitive or looks_random(one) or one not in self._published}
            self._in_url |= {f":{password}@" for password in passwords_in_urls(line)}
            if name and (is_sensitive or (is_variable and f"{name}={line}" not in self._published)):
                self._after_name[name] |= _spellings_of(line)

    @cached_property
    def values(self) -> tuple[str, ...]:
        """The values that are distinctive enough to search any file for, less those that the repository publishes."""
        searched = (value for value in self._anywhere if len(value) >= SHORTEST_SEARCHED)
        return tuple(sorted(value for value in searched if value not in self._published))

    @cached_property
    def sensitive(self) -> "Secrets":
        """The same without harmless variables, for a command that a person must judge: `STAGE=production` matters."""
        return Secrets(settings=self._given, published=self._published)

    def public_candidates(self) -> frozenset[str]:
        """The texts that change what is hidden or searched for, if they turn out to be published."""
        lines = (f"{name}={value}" for name, values in self._after_name.items() for value in values)
        return frozenset([*self._anywhere, *lines])

    def hidden_in(self, text: str) -> str:
        return storable(masked(text, self.spans_in(text)))

    def hidden_in_diff(self, diff: str, written: str) -> str:
        """Hide secrets in a diff, except in what its author typed.

        The author knows that text already, and could otherwise conceal code from an approver by calling it a secret.
        """

        def is_typed(start: int, end: int) -> bool:
            return diff[diff.rfind("\n", 0, start) + 1] == "+" and diff[start:end] in written

        return masked(diff, (span for span in self.spans_in(diff) if not is_typed(*span)))

    def hidden_throughout(self, value: Any) -> Any:
        """A copy of a JSON value, with the secrets hidden in each of its strings."""
        return each_text(value, self.hidden_in)

    def spans_in(self, text: str) -> list[Span]:
        """Where the secrets are, in order. Those that overlap are joined."""
        found = [(at, at + len(one)) for one in self._spellings for at in _places(one, text)]
        found += [(at + 1, at + len(one) - 1) for one in self._in_url for at in _places(one, text)]
        found += [*self._named_values_in(text), *self._fragments_in(text)]
        found += [token.span() for token in _TOKEN.finditer(text)]
        spans: list[Span] = []
        for start, end in sorted(found):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    def _named_values_in(self, text: str) -> Iterator[Span]:
        for name, values in self._after_name.items():
            for at in _places(name, text):
                separator = _SEPARATOR.match(text, at + len(name))
                if not separator or not _starts_a_name(text, at):
                    continue
                if separator["blank"] and name != "password":  # Only `.netrc` parts a name from its value so.
                    continue
                # A quote may be the value's own first character.
                for start in {separator.end(), separator.end() - (separator[0][-1] in "\"'")}:
                    ends = (start + len(value) for value in values if text.startswith(value, start))
                    yield from ((start, end) for end in ends if not _GOES_ON.match(text, end))

    def has_masked_value(self, text: str) -> bool:
        """Whether a mask stands after the name of one of these secrets."""
        separators = (_SEPARATOR.match(text, at + len(name)) for name in self._after_name for at in _places(name, text))
        return any(one and not one["blank"] and text.startswith(HIDDEN, one.end()) for one in separators)

    def _fragments_in(self, text: str) -> Iterator[Span]:
        """What is left of a secret on either side of a cut."""
        everything = "\n".join(self._spellings) if "…" in text else ""
        for cut in _CUT.finditer(text) if everything else ():
            start, end = cut.span()
            before, after = text[max(0, start - SHORTEST_FRAGMENT) : start], text[end : end + SHORTEST_FRAGMENT]
            for secret in self._spellings if before in everything or after in everything else ():
                for at in _places(before, secret) if len(before) == SHORTEST_FRAGMENT else ():
                    if text.endswith(head := secret[: at + SHORTEST_FRAGMENT], 0, start) and _tells(head):
                        yield start - len(head), start
                for at in _places(after, secret) if len(after) == SHORTEST_FRAGMENT else ():
                    if text.startswith(tail := secret[at:], end) and _tells(tail):
                        yield end, end + len(tail)

    def settled_length(self, text: str) -> int:
        """How much of an unfinished text can be masked now, because nothing that follows it could change the mask."""
        openings, line_start = self._openings, text.rfind("\n") + 1
        settled = len(text)
        for at in range(max(line_start, len(text) - self._longest), len(text)):
            rest = text[at : at + 64]
            place = bisect_left(openings, rest)
            if place < len(openings) and openings[place].startswith(rest):
                settled = at
                break
        while True:  # Holding one secret back may part another from its name, or from its own beginning.
            earlier = min(self._reaching(text, line_start, settled), default=settled)
            if earlier == settled:
                return settled
            settled = earlier

    def _reaching(self, text: str, line_start: int, cut: int) -> Iterator[int]:
        """The starts of the secrets, and of the names with their values, that may reach across `cut`."""
        reaches = [(one, len(one) - 1) for one in (*self._spellings, *self._in_url)]
        reaches += [(name, len(name) + _LONGEST_SEPARATOR + max(map(len, v))) for name, v in self._after_name.items()]
        for opening, reach in [*reaches, (MEMBER_TOKEN, len(MEMBER_TOKEN) + _TOKEN_LENGTH - 1)]:
            if 0 <= (at := text.find(opening, max(line_start, cut - reach))) < cut:
                yield at

    @cached_property
    def _openings(self) -> list[str]:
        return sorted({*self._spellings, *self._in_url, *self._after_name})

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._openings), default=0)


class MaskedStream:
    """Hides secrets in text that arrives in pieces. It holds back only what may be the beginning of one."""

    # A line that is nothing but secrets' names would otherwise be held without end.
    MOST_HELD = 250_000

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self._held = ""

    def add(self, piece: str, *, final: bool = False) -> str:
        """Give the text that can be shown now."""
        text = self._held + piece
        settled = len(text) if final or len(text) > self.MOST_HELD else self.secrets.settled_length(text)
        self._held = text[settled:]
        return self.secrets.hidden_in(text[:settled])


def masked(text: str, spans: Iterable[Span]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], HIDDEN]
        position = end
    return "".join([*pieces, text[position:]])


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value in which each string has been changed."""
    match value:
        case str():
            return change(value)
        case list():
            return [each_text(item, change) for item in value]
        case dict():
            return {key: each_text(item, change) for key, item in value.items()}
    return value


def _spellings_of(value: str) -> set[str]:
    """The value as it is, and as JSON, Python, a URL and a shell's quotes spell it."""
    in_shell = re.sub(r'([$`"\\])', r"\\\1", value), value.replace("'", r"'\''")
    in_json = json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]
    return {value, repr(value)[1:-1], quote(value, ""), *in_json, *in_shell}


def _places(needle: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(needle, at + 1)) >= 0:
        yield at


def _starts_a_name(text: str, at: int) -> bool:
    """A line end may be spelled `\\n`, as in JSON."""
    before = text[max(0, at - 2) : at]
    return before == r"\n" or not (before[-1:].isalnum() or before[-1:] == "_")


def _tells(fragment: str) -> bool:
    """A word before an ellipsis is no fragment of a secret that happens to begin with it."""
    return len(fragment) >= SHORTEST_SEARCHED or not is_ordinary(fragment)
