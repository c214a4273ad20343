"""Reads all that a workspace says to agents. It runs nothing, and a bad file costs only itself."""

from itertools import chain

from agents.core.roles import Role
from agents.formats.repository import instructions, roomodes, settings, skills, subagents
from agents.formats.repository.found import Cause, RepositoryFiles
from agents.formats.repository.roles import with_free_names
from agents.formats.repository.source import Home, Place, Source

_NOT_USED = {
    ".mcp.json": "Its servers are not started. An administrator can add them under Settings, MCP servers.",
    ".claude/commands": "Slash commands are not used. Members can read one that is saved as a skill.",
}
_NOT_IN_SUBFOLDERS = (*settings.FILES, *skills.FOLDERS, ".claude/agents", roomodes.FILE)


def read_repository(place: Place) -> RepositoryFiles:
    source = Source(place)
    homes = source.homes()
    source.rules = settings.read_settings(source, homes)  # First, since they decide what else may be read.
    roles, listed_skills = read_roles(source), skills.read_skills(source, homes)
    marks = {name.partition("/")[0] for name in (*instructions.FILES, *_NOT_IN_SUBFOLDERS)}
    subfolders = (_noting_unused(source, home) for home in source.subfolders_with(marks))
    texts = instructions.read_instructions(source, chain(homes, subfolders))
    for name, message in _NOT_USED.items():
        if source.exists(name):
            source.leave_out(name, Cause.UNUSED, message)
    left_out = sorted(source.left_out, key=lambda one: not one.is_fault)
    return RepositoryFiles(instructions=texts, skills=listed_skills, roles=roles, rules=source.rules, left_out=left_out)


def read_roles(source: Source) -> list[Role]:
    """Of two with one name, that nearer the workspace is used."""
    readers, homes = (subagents.read_subagents, roomodes.read_roomodes), source.homes()[::-1]
    return with_free_names(source, (role for home in homes for read in readers for role in read(source, home)))


def _noting_unused(source: Source, subfolder: Home) -> Home:
    for path in filter(source.exists, (subfolder.path + name for name in _NOT_IN_SUBFOLDERS)):
        source.leave_out(path, Cause.UNUSED, "It counts only for a team whose workspace is that folder.")
    return subfolder
