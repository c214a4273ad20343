"""Roles in Roo Code's `.roomodes`, which is YAML or JSON."""

from collections.abc import Iterator
from typing import Any

import regex
from pydantic import BaseModel

from agents.core.errors import InvalidArgument
from agents.core.role_limits import ANY_MCP, EDITING, EVERY_TOOL, READING, Limits
from agents.core.roles import Role
from agents.core.text import headline, in_a_list
from agents.formats.documents import read_document, validated
from agents.formats.repository.found import Cause
from agents.formats.repository.front_matter import Fields, load_yaml
from agents.formats.repository.roles import MOST_ROLES, make_role
from agents.formats.repository.source import Home, Source

FILE = ".roomodes"
MAX_PATTERN = 500
MOST_GROUPS = 20

_GROUPS = {"read": READING, "edit": EDITING, "command": ("Bash",), "browser": ("WebFetch",), "mcp": (ANY_MCP,)}
# Compiling `(a{999}){999}` would take all the memory that there is.
_LARGE_REPEAT = regex.compile(r"\{\d{3}|\{\d{2}.*\{\d{2}|(\{\d.*){4}", regex.DOTALL)


class _File(BaseModel):
    customModes: list[Any]


def read_roomodes(source: Source, home: Home) -> Iterator[Role]:
    path, modes = home.path + FILE, list[Any]()
    if source.exists(path):
        with source.reading(path):
            modes = _modes_in(source.text(path))
    for number, mode in enumerate(modes[: MOST_ROLES + 1], 1):
        slug = mode.get("slug") if isinstance(mode, dict) else None
        with source.reading(path, f"The mode {headline(slug) if isinstance(slug, str) else number} is not used. "):
            if not isinstance(mode, dict):
                raise InvalidArgument("It needs the keys slug, roleDefinition and groups.")
            yield _role(source, home, path, Fields(mode))


def _modes_in(text: str) -> list[Any]:
    if text.lstrip().startswith("{"):
        return read_document(text.encode(), _File).customModes
    return validated(load_yaml(text) or {"customModes": []}, _File).customModes


def _role(source: Source, home: Home, path: str, mode: Fields) -> Role:
    groups = mode["groups"]
    if not isinstance(groups, list) or len(groups) > MOST_GROUPS:
        raise InvalidArgument("groups: must be a short list, such as [read, edit].")
    options = dict(map(_group, groups))
    if len(options) < len(groups):
        raise InvalidArgument("groups: one of them is listed twice.")
    tools = tuple(tool for tool in EVERY_TOOL if any(tool in _GROUPS.get(name, ()) for name in options))
    files = _file_pattern(options["edit"]) if "edit" in options else ""
    limits = Limits(tools, files=files, prefix=home.prefix if files else "")
    prompt = "\n\n".join(filter(None, [mode.text("roleDefinition"), mode.text("customInstructions")]))
    role = make_role(
        source, path, mode.text("slug"), mode.text("description") or mode.text("whenToUse"), prompt, limits
    )
    if unknown := [headline(name, 40) for name in options if name not in _GROUPS]:
        source.leave_out(
            path, Cause.UNUSED, f"{role.name} goes without groups that Swarmweb lacks: {in_a_list(unknown)}."
        )
    return role


def _group(written: Any) -> tuple[str, Fields]:
    match written:
        case str(name) | [str(name)]:
            return name.strip().lower(), Fields({})
        case [str(name), dict(options)]:
            return name.strip().lower(), Fields(options)
    raise InvalidArgument("groups: each is a name, or a list of a name and its options.")


def _file_pattern(options: Fields) -> str:
    """An option that is not understood may be a limit, without which the role could edit every file."""
    if unknown := options.others("fileRegex", "description"):
        raise InvalidArgument(f"The group edit has no option {unknown[0]}. Its limit is called fileRegex.")
    pattern = options.text("fileRegex")
    if len(pattern) > MAX_PATTERN or _LARGE_REPEAT.search(pattern):
        raise InvalidArgument("fileRegex: it is too long, or repeats too much.")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise InvalidArgument(f"fileRegex: it is not a regular expression: {error}.") from None
    return pattern
