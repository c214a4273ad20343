"""Ranks a team's memories against a query."""

import re
from collections.abc import Iterable

_TOKEN = re.compile(r"[^\W_]+")


def tokens(text: str) -> set[str]:
    return set(_TOKEN.findall(text.lower()))


def score(query: set[str], text: str, tags: Iterable[str]) -> int:
    """One point for each query token in the text, and two for each that is a tag."""
    return len(query & tokens(text)) + 2 * len(query & {tag.lower() for tag in tags})
