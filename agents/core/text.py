"""Untrusted text, made fit to store and to send."""

import hashlib
import json
import re
import unicodedata
from typing import Any

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and lone surrogates, which UTF-8 cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text)


def clip(text: str, limit: int) -> str:
    """Keep the start and the end of a long text, and say how much is gone."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


def headline(text: str, limit: int = 80) -> str:
    """Puts any text on one short line that can be stored and shown."""
    line = storable(" ".join(text.split(maxsplit=limit)[:limit]))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def fold(path: str) -> str:
    """The one spelling of a path that some file systems give all its letter cases and Unicode forms."""
    return unicodedata.normalize("NFC", path.casefold())


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def duration(length: float) -> str:
    """Gives a number of seconds in its two largest units."""
    minutes, seconds = divmod(int(length), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days or hours:
        return f"{days}d {hours}h" if days else f"{hours}h {minutes}m"
    return f"{minutes}m {seconds}s" if minutes else f"{seconds}s"


def fine_duration(length: float) -> str:
    """As `duration`, with tenths under ten seconds and milliseconds under one, for things that are often quick."""
    thousandths = max(round(length * 1000), 0)
    if thousandths < 1_000:
        return f"{thousandths}ms"
    return f"{thousandths // 100 / 10:g}s" if thousandths < 10_000 else duration(length)


def in_a_list(names: list[str], most: int = 5) -> str:
    """Gives `a, b and c`, or the first few names and how many more there are."""
    *others, last = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f"{', '.join(others)} and {last}" if others else last


def as_json(value: Any) -> str:
    """JSON for a model to read."""
    return storable(json.dumps(value, ensure_ascii=False))


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
