"""Rewrites a call's arguments into their schema's terms, where what the model meant is clear.

Models know other agents' tools, so they send those tools' names for an argument, lists as JSON text, and null for an
option. A refusal would cost a whole step. What is not clear is left as it came, for the schema to refuse by name.
"""

import json
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.alias_generators import to_snake
from pydantic.fields import FieldInfo

from agents.core.schema import Schema
from agents.core.tools.workspace import MAX_TIMEOUT

A = TypeVar("A", bound=Schema)

# With this argument of a team tool, a model says that it has nothing to add once its reply's calls have succeeded.
END_TURN = "end_turn"

# Our name for an argument, and what others call it. One counts only in a schema that has ours and lacks the other.
_OTHER_NAMES = {
    "path": ("file_path", "filepath", "file", "filename", "target_file", "absolute_path", "dir_path", "directory"),
    "old_string": ("old_str", "old_text"),
    "new_string": ("new_str", "new_text"),
    "content": ("contents", "file_text", "text"),
    "offset": ("start_line",),
    "command": ("cmd",),
    "run_in_background": ("is_background", "background"),
    "process_id": ("id", "bash_id", "shell_id", "task_id"),
    "pattern": ("query", "regex", "glob_pattern"),
    "ignore_case": ("-i", "case_insensitive"),
    "context": ("-c", "context_lines"),
    "glob": ("include", "include_pattern", "file_pattern"),
    "limit": ("max_count",),
    "task_id": ("id",),
    "subject": ("title",),
    "blocked_by": ("depends_on", "dependencies"),
    "result": ("summary",),
    "to": ("recipient",),
    "text": ("message", "content"),
}
# Beside our argument, these only tell another agent's interface what to show, or ask for what our tool does anyway.
_WITHOUT_EFFECT = {
    "command": ("description", "explanation"),
    "path": ("description", "explanation"),
    "pattern": ("explanation", "-n"),
    "subject": ("active_form",),
    "text": ("summary",),
}


def as_meant(schema: type[BaseModel], arguments: Any) -> Any:
    if not isinstance(arguments, dict):
        return arguments
    fields = {field.alias or name: field for name, field in schema.model_fields.items()}
    meant = {key: value for key, value in arguments.items() if key in fields}
    for key, value in arguments.items():
        if key in fields:
            continue
        name = next((name for name in _readings_of(key) if name in fields), None)
        if name and meant.get(name) in (None, value):
            meant[name] = value
        elif value is not None:
            meant[key if name else _snake_case(key)] = value
    meant = {
        key: _value_as_meant(fields[key], value) if key in fields else value
        for key, value in meant.items()
        if value is not None or fields[key].is_required()
    }
    _translate_idioms(meant, set(fields))
    return meant


def parse_team_call(schema: type[A], arguments: Any) -> A:
    """Reads a team tool's arguments from the ledger, which holds those of another program as they came."""
    meant = as_meant(schema, arguments)
    if isinstance(meant, dict):
        meant.pop(END_TURN, None)
    return schema.parse(meant)


def _snake_case(key: str) -> str:
    return key.lower() if key.startswith("-") else to_snake(key)


def _readings_of(key: str) -> Iterator[str]:
    yield (spelled := _snake_case(key))
    yield from (ours for ours, others in _OTHER_NAMES.items() if spelled in others)


def _value_as_meant(field: FieldInfo, value: Any) -> Any:
    kind = _bare(field.annotation)
    shape = get_origin(kind)
    if shape in (list, dict) and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(value), list | dict):
                value = parsed
    if shape is not list or value is None:
        return value
    item = _bare(get_args(kind)[0])
    if not isinstance(value, list):  # One of a list's items stands for a list of it. A text may be a broken list.
        if isinstance(value, str) and value.lstrip().startswith("["):
            return value
        value = [value]
    return [as_meant(item, one) for one in value] if isinstance(item, type) and issubclass(item, BaseModel) else value


def _bare(annotation: Any) -> Any:
    """The type without its constraints, and without None."""
    origin, parts = get_origin(annotation), [part for part in get_args(annotation) if part is not type(None)]
    return _bare(parts[0]) if origin is Annotated or (origin in (Union, UnionType) and len(parts) == 1) else annotation


def _translate_idioms(meant: dict[str, Any], names: set[str]) -> None:
    """Rewrites the arguments of other agents' tools that differ from ours in more than their names."""
    for ours in _WITHOUT_EFFECT.keys() & meant.keys():
        for other in set(_WITHOUT_EFFECT[ours]) - names:
            meant.pop(other, None)
    if "timeout" in names and isinstance(timeout := meant.get("timeout"), int) and 2 * MAX_TIMEOUT < timeout < 10**9:
        meant["timeout"] = timeout / 1000  # milliseconds
    if "files_only" in names and meant.get("output_mode") in ("content", "files_with_matches"):
        meant.setdefault("files_only", meant.pop("output_mode") == "files_with_matches")
    first, last = meant.get("offset", 1), meant.get("end_line")
    if "offset" in names and "limit" not in meant and isinstance(first, int) and isinstance(last, int):
        meant["limit"] = meant.pop("end_line") - max(first, 1) + 1
    if names == {"pattern"} and all(isinstance(meant.get(key), str) for key in ("path", "pattern")):
        meant["pattern"] = posixpath.join(meant.pop("path"), meant["pattern"])
