"""Puts an agent's call into the terms of our rules and cards. The agent works in our folder, so its files are read."""

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agents.core.errors import Refusal
from agents.core.text import headline, storable
from agents.drivers.acp.agent_calls import AgentCall, Diff
from agents.llm.messages import Json
from agents.workspace.edits import Change
from agents.workspace.excerpts import version_of
from agents.workspace.files import read_bytes
from agents.workspace.folder import Folder
from agents.workspace.git.diffs import diff_contents
from agents.workspace.line_changes import ABSENT

_CHANGES = {"edit": "Edit", "delete": "Delete", "move": "Move"}


@dataclass(frozen=True)
class Deed:
    """One thing that a call does, which gets a row in the ledger. A patch has one for each of its files."""

    tool: str
    arguments: Json
    preview: Change | None = None
    safeguard: str = ""

    @property
    def edited_path(self) -> str:
        return str(self.arguments.get("file_path", "")) if self.tool in ("Write", *_CHANGES.values()) else ""


def deeds_of(call: AgentCall, folder: Folder) -> list[Deed]:
    """A call that does not say enough for any rule to judge it is `Use`, which always asks."""
    paths = list(dict.fromkeys(locate(path, folder) for path in call.paths))
    if call.kind == "execute" and (command := _command_in(call.input)):
        deed = _command(command, _text(call.input, "workdir", "cwd", "directory"), folder)
        return [replace(deed, safeguard=headline(call.doubt, 300)) if call.doubt else deed]
    if call.diffs or (call.kind in _CHANGES and paths):
        edits = [_edit(diff, folder, is_written=call.has_ended) for diff in call.diffs]
        others = [path for path in paths if path not in {edit.edited_path for edit in edits}]
        details = {} if edits else {"title": call.title, **_other_than_paths(call.input)}
        return [*edits, *(Deed(_CHANGES.get(call.kind, "Edit"), {"file_path": path, **details}) for path in others)]
    if call.kind == "read" and paths:
        return [Deed("Read", {"file_path": path}) for path in paths]
    if call.kind == "search" and (paths or _text(call.input, "pattern")):
        return [_search(call, path) for path in paths or [locate(_text(call.input, "path") or ".", folder)]]
    if call.kind == "fetch" and (url := _text(call.input, "url")):
        return [Deed("WebFetch", {"url": url})]
    return [
        Deed("Use", {"title": call.title or call.name or call.kind} | ({"input": call.input} if call.input else {}))
    ]


def locate(path: str, folder: Folder) -> str:
    """Where the path really leads: from the working folder, or in full if that is outside it."""
    with suppress(Refusal):
        return folder.resolve(path)
    return os.path.realpath(folder.root / storable(path))


def content_of(path: str, folder: Folder) -> bytes | None:
    """None for a file that is missing, or outside the working folder."""
    with suppress(Refusal):
        return None if Path(path).is_absolute() else read_bytes(folder.root, path)
    return None


def _text(arguments: Json, *names: str) -> str:
    return next((value for name in names if isinstance(value := arguments.get(name), str) and value), "")


def _other_than_paths(arguments: Json) -> Json:
    return {name: value for name, value in arguments.items() if name not in ("file_path", "notebook_path", "path")}


def _command_in(arguments: Json) -> str:
    words = arguments.get("command")
    return shlex.join(map(str, words)) if isinstance(words, list) else _text(arguments, "command")


def _command(command: str, place: str, folder: Folder) -> Deed:
    """Rules are written from the top of the folder, so a command that starts elsewhere is judged with its `cd`."""
    if (place := locate(place or ".", folder)) == ".":
        return Deed("Bash", {"command": command})
    safeguard = f"It starts in {headline(place)}, outside the working folder." if Path(place).is_absolute() else ""
    return Deed("Bash", {"command": f"cd {shlex.quote(place)} && {command}"}, safeguard=safeguard)


def _search(call: AgentCall, path: str) -> Deed:
    arguments = {"pattern": _text(call.input, "pattern") or call.title, "path": path}
    names = _text(call.input, "include", "glob")
    return Deed("Glob" if call.name.lower() == "glob" else "Grep", arguments | ({"glob": names} if names else {}))


def _edit(diff: Diff, folder: Folder, *, is_written: bool) -> Deed:
    """If the agent gave the whole file, the card shows the lines that change, in their place."""
    path = locate(diff.path, folder)
    stored, old, new = content_of(path, folder), storable(diff.old).encode(), storable(diff.new or "").encode()
    if diff.new is not None and (stored or b"") != (new if is_written else old):
        return Deed("Edit", {"file_path": path, "old_string": diff.old, "new_string": diff.new})
    before = (old or None) if is_written else stored
    shown = folder.secrets(path).hidden_in_diff(diff_contents(path, before, new), "")
    after = ABSENT if diff.new is None else version_of(new)
    preview = Change(path=path, before=None if before is None else version_of(before), after=after, diff=shown)
    tool = "Delete" if diff.new is None else "Write" if before is None else "Edit"
    return Deed(tool, {"file_path": path, "patch": "@@" + shown.partition("\n@@")[2]}, preview)
