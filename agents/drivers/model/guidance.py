"""Finds the repository's instructions that a conversation is due, from the paths that its calls have touched."""

import posixpath
import re
from collections.abc import Iterator

from agents.core.states import CallStatus
from agents.core.tools.reported import command_in, path_key
from agents.formats.repository.found import Instruction, RepositoryFiles, Scope
from agents.llm.messages import Json
from agents.models import Conversation, Member, ToolCall
from agents.queries.repository_files import files_of, showable

MOST_PATHS = 200  # of one call

_WORD = re.compile(r"[^\s;&|<>()='\"]+")


def waiting_scopes(files: RepositoryFiles) -> list[Json]:
    """What a new conversation keeps of the instructions that its prompt leaves out."""
    scopes = dict.fromkeys(one.scope for one in files.instructions if one.scope)
    return [scope.model_dump(mode="json", exclude_defaults=True) for scope in scopes]


def take_due(member: Member, conversation: Conversation, calls: list[ToolCall]) -> list[Instruction]:
    """Gives each scope's instructions once in a conversation. Unless one is newly touched, this makes no query."""
    if not (conversation.waiting_scopes and calls):
        return []
    paths = {posixpath.normpath(path) for call in calls for path in _touched_by(call)}
    inside = [path for path in paths if not path.startswith(("/", "../", "$"))]
    waiting = [Scope.model_validate(one) for one in conversation.waiting_scopes]
    touched = [scope for scope in waiting if any(map(scope.covers, inside))]
    if not touched:
        return []
    left = [stored for stored, scope in zip(conversation.waiting_scopes, waiting, strict=True) if scope not in touched]
    conversation.change(waiting_scopes=left)
    instructions = [one for one in files_of(member.team).instructions if one.scope]
    told = {one.target for one in instructions if one.scope not in waiting}  # Two scopes can import one file.
    due = {one.target: one for one in instructions if one.scope in touched and one.target not in told}
    return showable(member.team, due.values())


def _touched_by(call: ToolCall) -> Iterator[str]:
    """A command touches the files that it changed, and any path among its words."""
    if call.status != CallStatus.DONE or not call.facts or call.facts.access not in ("reads", "edits"):
        return
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    if path := call.path or arguments.get(path_key(arguments)):
        yield path
    yield from (call.changed_paths or [])[:MOST_PATHS]
    yield from _WORD.findall(command_in(call.tool, arguments) or "")[:MOST_PATHS]
