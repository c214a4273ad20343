"""YAML as people write it by hand, alone or at the top of a Markdown file."""

import re
from dataclasses import dataclass
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from agents.core.errors import InvalidArgument
from agents.core.text import headline, storable

MAX_YAML = 200_000
MAX_FRONT_MATTER = 30_000

_KEY = re.compile(r"^([A-Za-z][\w-]*)[ \t]*:", re.MULTILINE)
# A comma or a space inside brackets or braces belongs to its item, as in `Bash(git add *)` and `*.{ts,tsx}`.
_ITEM = r"(?:\([^()]*\)|\{[^{}]*\}|[^%s])+"


def load_yaml(text: str) -> Any:
    """Raises InvalidArgument with the line. The loader in Python is used, since deep nesting crashes the one in C."""
    if len(text) > MAX_YAML:
        raise InvalidArgument(f"It has more than {MAX_YAML:,} characters of YAML.")
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InvalidArgument(f"It is not valid YAML at line {line}: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError):
        raise InvalidArgument("It is not valid YAML: it is nested too deeply, or has a control character.") from None


class _Loader(yaml.BaseLoader):
    """Every plain value is text, so `name: no` is not False. It builds no object, and copies nothing for an alias."""


@dataclass(frozen=True)
class Fields:
    """The keys of a mapping, found whether they are written as `disallowedTools` or as `disallowed-tools`."""

    written: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return next((value for key, value in self.written.items() if _plain(key) == _plain(name)), None)

    def text(self, name: str) -> str:
        value = self[name]
        if not isinstance(value, str | None):
            raise InvalidArgument(f"{name}: must be text. Put it in quotes.")
        return storable(value or "").strip()

    def items(self, name: str, separators: str = ",\n") -> list[str] | None:
        """A list, which may be written as text with commas. None if the key is not there."""
        value = self[name]
        if value is None:
            return None
        if isinstance(value, str):
            value = re.findall(_ITEM % separators, value)
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise InvalidArgument(f"{name}: must be a list of names, with commas between them.")
        return list(dict.fromkeys(filter(None, (storable(item).strip(" \t\"'“”‘’") for item in value))))  # noqa: RUF001

    def others(self, *known: str) -> list[str]:
        return [headline(key, 40) for key in self.written if _plain(key) not in map(_plain, known)]


def _plain(key: str) -> str:
    return re.sub(r"[-_ ]", "", key).lower()


def split_front_matter(text: str) -> tuple[Fields | None, str]:
    """Gives the front matter, if there is any, and the body."""
    handler, start = YAMLHandler(), text.lstrip()
    if not handler.detect(start):
        return None, text
    try:
        head, body = handler.split(start)
    except ValueError:
        if _KEY.match(start.lstrip("-").lstrip()):
            raise InvalidArgument("Its front matter never ends. Close it with a line of three hyphens.") from None
        return None, text
    if len(head) > MAX_FRONT_MATTER:
        raise InvalidArgument(f"Its front matter has more than {MAX_FRONT_MATTER:,} characters.")
    values = _mapping_in(head) or _key_by_key(head)
    return (Fields(values), body.strip("\n")) if values or not head.strip() else (None, text)


def _mapping_in(text: str) -> dict[str, Any]:
    try:
        value = load_yaml(text)
    except InvalidArgument:
        return {}
    return value if isinstance(value, dict) else {}


def _key_by_key(head: str) -> dict[str, Any]:
    """Reads front matter that is not YAML, most often for a colon in a description. Other agents accept it too."""
    values: dict[str, Any] = {}
    _, *pieces = _KEY.split(head)
    for key, written in zip(pieces[::2], pieces[1::2], strict=True):
        values[key] = _mapping_in(f"{key}: {written.expandtabs(2)}").get(key, _as_written(written))
    return values


def _as_written(value: str) -> str:
    """Takes the marks off a list whose items YAML refuses, such as globs that begin with a star."""
    text = re.sub(r"(?m)^[ \t]*- ", "", value).strip()
    return text[1:-1] if text.startswith("[") and text.endswith("]") else text
