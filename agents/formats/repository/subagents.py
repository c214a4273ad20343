"""Roles in Markdown with front matter, as Claude Code's subagents are written."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from agents.core.errors import InvalidArgument
from agents.core.role_limits import ANY_MCP, EVERY_TOOL, READING, Limits, tool_of
from agents.core.roles import Role
from agents.core.text import headline, in_a_list
from agents.core.tools.registry import MCP_PREFIX
from agents.formats.documents import refuse_misspellings
from agents.formats.repository.found import Cause
from agents.formats.repository.front_matter import Fields, split_front_matter
from agents.formats.repository.roles import make_role
from agents.formats.repository.settings import rules_for_workspace
from agents.formats.repository.source import Home, Source, TooMuch

FOLDERS = {".claude/agents": 3, ".agents": 0}  # and how many folders deep each is searched
MOST_TOOLS = 200

_LISTS = ("tools", "allowedTools", "disallowedTools")
_DESCRIPTIVE = ("name", "description", "model", "color", "version", "author", "tags", "category")
_BY_LOWER_CASE = {name.lower(): name for name in EVERY_TOOL}
# Every member has Swarmweb's own tools for these jobs.
_FOR_TEAMWORK = re.compile(r"Agent|Task\w*|Team\w+|Todo\w+|SendMessage|AskUserQuestion|Skill|BashOutput|Kill\w+")


def read_subagents(source: Source, home: Home) -> Iterator[Role]:
    for folder, depth in FOLDERS.items():
        for path in source.files_in(home.path + folder, lambda name: name.lower().endswith(".md"), depth):
            with source.reading(path):
                fields, body = split_front_matter(source.text(path))
                if fields:
                    yield _role(source, home, path, fields, body)
                else:
                    source.leave_out(
                        path, Cause.UNUSED, "It is no role, since it has no front matter between --- lines."
                    )


def _role(source: Source, home: Home, path: str, fields: Fields, body: str) -> Role:
    unused = fields.others(*_DESCRIPTIVE, *_LISTS)
    try:  # Without its list, the role would have every tool.
        refuse_misspellings(unused, (key for key in _LISTS if fields[key] is None))
    except ValueError as error:
        raise InvalidArgument(f"It is not used, because {error}.") from None
    name, model = fields.text("name") or PurePosixPath(path).stem, fields.text("model").lower()
    limits = _limits(source, home, path, fields)
    role = make_role(source, path, name, fields.text("description"), body, limits, "S" if "haiku" in model else "M")
    if unused:
        source.leave_out(path, Cause.UNUSED, f"Not used: {in_a_list(unused, 12)}. A role grants and runs nothing.")
    if not re.search(r"^(inherit)?$|haiku|sonnet", model):
        message = f"The role gets tier M, not the model {headline(model)}. Whoever spawns it can choose another."
        source.leave_out(path, Cause.UNUSED, message)
    return role


def _limits(source: Source, home: Home, path: str, fields: Fields) -> Limits:
    listed, allowed, withheld = (_entries(fields, key) for key in _LISTS)
    listed = allowed if listed is None else listed
    tools, lacking = list[str](), list[str]()
    for entry in EVERY_TOOL if listed is None or "*" in listed else listed:
        if usable := _usable(source, home, entry):
            tools.append(usable)
        elif not _FOR_TEAMWORK.fullmatch(tool_of(entry)):
            lacking.append(headline(entry, 60))
    if lacking:
        source.leave_out(path, Cause.UNUSED, f"The role goes without what Swarmweb lacks: {in_a_list(lacking, 12)}.")
    denied = []
    for entry in withheld or ():
        if entry != ANY_MCP and (entry.startswith(MCP_PREFIX) or "(" in entry) and _is_rule(source, entry):
            denied += rules_for_workspace(entry, home.prefix, restricts=True)
        else:  # A pattern that cannot be enforced costs the role the whole tool.
            gone = ANY_MCP if entry.startswith(MCP_PREFIX) else tool_of(entry)
            tools = [one for one in tools if gone not in ("*", tool_of(one), one.startswith(MCP_PREFIX) and ANY_MCP)]
    return Limits(tuple(dict.fromkeys(tools)), tuple(denied))


def _entries(fields: Fields, key: str) -> list[str] | None:
    """Gives each tool the name that limits use for it. `Bash(*)` is the whole tool."""
    entries = fields.items(key, separators=r",;\s")
    if entries and len(entries) > MOST_TOOLS:
        raise TooMuch(f"{key}: list at most {MOST_TOOLS} tools.")
    return entries and [
        _BY_LOWER_CASE.get(tool_of(entry).lower(), tool_of(entry))
        + "".join(entry.removesuffix("(*)").partition("(")[1:])
        for entry in entries
    ]


def _usable(source: Source, home: Home, entry: str) -> str:
    """The entry as it is enforced, or nothing if it cannot be. A rule cannot confine reading, which needs none."""
    if entry in EVERY_TOOL:
        return entry
    tool = tool_of(entry)
    is_ours = tool.startswith(MCP_PREFIX) or (tool in EVERY_TOOL and tool not in READING)
    if not (is_ours and _is_rule(source, entry)):
        return ""
    return next(iter(rules_for_workspace(entry, home.prefix, restricts=False)), "")


def _is_rule(source: Source, entry: str) -> bool:
    try:
        source.place.check_rule(entry)
    except InvalidArgument:
        return False
    return True
