"""Where each part of a command may be running, given the `cd`s before it."""

import posixpath
from collections.abc import Iterator

from agents.permissions.programs import Words, invocations
from agents.permissions.script import Script

# Paths from the working folder, not yet resolved. None stands for a folder that we cannot tell.
Folders = frozenset[str | None]

MAX_FOLDERS = 16

_UNKNOWN: Folders = frozenset({None})
_MAY_MOVE = frozenset({"cd", "pushd", "popd", "source", ".", "eval"})


def cd_target(words: Words) -> str | None:
    """The folder of a plain `cd FOLDER`."""
    match words:
        case [program, target] if program.value == "cd" and target.literal and not target.value.startswith("-"):
            return target.value
    return None


def possible_folders(script: Script) -> Iterator[Folders]:
    """One set for each command. A `cd` may fail or be skipped, so only `cd FOLDER &&` rules the old folder out."""
    here: Folders = frozenset({"."})
    if script.doubts:  # Loops and functions run their parts in any order.
        here |= _UNKNOWN if any(_moves(command.words) for command in script.commands) else frozenset()
    ever = here
    following = [command.joiner for command in script.commands[1:]]
    for command, next_joiner in zip(script.commands, [*following, ""], strict=False):
        if command.joiner not in ("&&", "|", "|&"):
            here = ever
        yield here
        if _moves(command.words):
            is_certain = command.joiner in ("", ";", "&&", "(") and next_joiner == "&&"
            moved = _after_cd(here, cd_target(command.words))
            here = moved if is_certain else here | moved
            ever |= here


def _moves(words: Words) -> bool:
    return any(program.value in _MAY_MOVE or not program.literal for program, *_ in invocations(words))


def _after_cd(folders: Folders, target: str | None) -> Folders:
    if target is None or None in folders or len(folders) > MAX_FOLDERS:
        return _UNKNOWN
    paths = {posixpath.join(folder, target) for folder in folders if folder}
    # Behind a link, `..` means one folder as text and another on disk, and the shell tries both.
    return frozenset(map(posixpath.normpath, paths)) | {path for path in paths if ".." in path.split("/")}
