"""JSON files that people write by hand, read into models with faults that name their place."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, TypeVar

import json5
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from agents.core.errors import InvalidArgument
from agents.core.json_values import read_exact_json
from agents.core.text import headline, storable

Model = TypeVar("Model", bound=BaseModel)

MAX_BYTES = 1_000_000
MAX_FAULTS = 5

# Keys that only describe, so that nothing is lost with them.
_REMARK = re.compile(r"(?i)\$schema|version|author|name|title|description|icon|tags|comments?|notes?|(_|//|x-).*")
# JSON5 drops the backslash of an unknown escape, which would make `C:Users` of `C:\Users`.
_COMMENT_OR_ESCAPE = re.compile(r"""(?:^[ \t]*|[,{\[][ \t]+)//.*|\\["'\\/bfnrtu]|(?P<stray>\\)""", re.MULTILINE)
# Where a key should begin, the parser reports the place after the character that cannot begin one.
_NO_KEY = re.compile(r"""[{,]\s*[^\s\w"'{\[]\Z""")
_CAUSES = {
    "missing": "this key is required",
    "model_type": "must be an object, in { }",
    "list_type": "must be a list, in [ ]",
    "too_short": "must not be empty",
    "string_type": "must be text, in double quotes",
    "bool_type": "must be true or false",
    "bool_parsing": "must be true or false",
}


def read_document(data: bytes, model: type[Model], context: object = None) -> Model:
    """Reads JSON that may have comments and trailing commas.

    Raises InvalidArgument with a line and column, or with a key path such as `phases[0].name`.
    """
    return validated(_load_commented(data), model, context)


def unknown_keys(data: dict[str, Any], known: Collection[str]) -> list[str]:
    """Lists the keys that nothing here reads, less those that only describe."""
    return [key for key in data if key not in known and not _REMARK.fullmatch(key)]


def refuse_misspellings(unknown: Iterable[str], absent: Iterable[str]) -> None:
    """Raises ValueError, for a validator, if an unknown key is close to one that was left out."""
    by_spelling = {key.lower(): key for key in absent}
    for key in unknown:
        for meant in get_close_matches(key[:50].lower(), by_spelling, n=1, cutoff=0.85):
            raise ValueError(f"the key {key!r} looks like a misspelling of {by_spelling[meant]!r}")


def validated(value: Any, model: type[Model], context: object = None) -> Model:
    try:
        return model.model_validate(value, context=context)
    except ValidationError as error:
        raise InvalidArgument(storable("; ".join(map(_describe, error.errors()[:MAX_FAULTS])))) from None


def read_to_rewrite(data: bytes, limit: int = MAX_BYTES) -> Any:
    """All of it, nulls included. Comments are refused, since writing the file again would lose them."""
    return _load(data, json.loads, _object_with_nulls, limit)


@lru_cache(maxsize=32)
def _load_commented(data: bytes) -> Any:
    """The parser is slow, and pages list the same playbooks again and again. Callers must not change the value."""
    return _load(data, _json5, _object, MAX_BYTES)


def _json5(data: bytes, **hooks: Any) -> Any:
    text = data.decode(json.detect_encoding(data))
    with suppress(json.JSONDecodeError):  # Most files are plain JSON, which is read hundreds of times faster.
        return json.loads(text, **hooks)
    value, fault, position = json5.parse(text, **hooks)
    if fault and text and not fault.startswith("<string>"):  # a value that a hook refused, whose place is not known
        raise ValueError(fault)
    if fault:
        if _NO_KEY.search(text[:position][-200:]):
            position -= 1
        cause = "the file ends too early" if position == len(text) else "check the commas, quotes and brackets here"
        raise json.JSONDecodeError(cause, text, position)
    for found in _COMMENT_OR_ESCAPE.finditer(text):
        if found["stray"]:
            raise json.JSONDecodeError("write a backslash twice, as \\\\", text, found.start())
    return value


def _load(data: bytes, loads: Callable[..., Any], as_object: Callable[..., dict[str, Any]], limit: int) -> Any:
    if len(data) > limit:
        raise InvalidArgument(f"The file is larger than {limit:,} bytes.")
    try:
        return read_exact_json(data, loads=loads, object_pairs_hook=as_object)
    except json.JSONDecodeError as error:
        raise InvalidArgument(f"line {error.lineno}, column {error.colno}: {_syntax_cause(error)}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidArgument(f"line {line}: this is not UTF-8 text; save the file as UTF-8") from None
    except ValueError as error:
        raise InvalidArgument(f"The file cannot be used: {error}.") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A null counts as a key left out."""
    return {key: value for key, value in _object_with_nulls(pairs).items() if value is not None}


def _object_with_nulls(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InvalidArgument(f"The key {headline(key)!r} appears twice in one object; keep one of them.")
    return dict(pairs)


def _syntax_cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not error.doc.strip():
        return "the file is empty"
    if before.endswith(",") and after.startswith(("}", "]")):
        return f"remove the trailing comma before {after[0]}"
    if after.startswith("#"):
        return "a comment cannot begin with #"
    if after.startswith(("//", "/*")):
        return "JSON has no comments; remove this one"
    if after.startswith("```"):
        return "remove the Markdown fence (```) around the JSON"
    if after.startswith(("'", "“", "”")):
        return 'JSON takes only straight double quotes (")'
    return error.msg.removesuffix(" at").removesuffix(" starting")


def _describe(fault: ErrorDetails) -> str:
    place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in fault["loc"]).removeprefix(".")
    return f"{place or 'the file'}: {_CAUSES.get(fault['type'], fault['msg'].removeprefix('Value error, '))}"
