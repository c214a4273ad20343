"""The glob and grep tools."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import regex
from wcmatch import glob as wildcards
from wcmatch._wcparse import PatternLimitException

from agents.core.errors import Forbidden, InvalidArgument, NotFound, Refusal
from agents.core.text import counted
from agents.core.tools.workspace import Glob, Grep
from agents.workspace.files import MAX_FILE_BYTES, read_bytes
from agents.workspace.folder import Folder
from agents.workspace.git import is_under
from agents.workspace.lines import require_text, shown
from agents.workspace.staging import unignored, untracked

Readable = Callable[[str], bool]

TIME_LIMIT = 10.0
MAX_PATHS = 500
MAX_MATCHES = 200
MAX_NAMED = 30
MATCH_CONTEXT = 150
MAX_REPEATS = 200_000

_WILDCARDS = wildcards.GLOBSTAR | wildcards.BRACE | wildcards.DOTGLOB


def glob(folder: Folder, args: Glob, readable: Readable) -> str:
    pattern = _glob_pattern(folder, args.pattern)
    try:
        paths = [path for path in _files(folder) if pattern.match(path, timeout=TIME_LIMIT)]
    except TimeoutError:
        raise InvalidArgument("The pattern takes too long to match. Use fewer wildcards.") from None
    if not paths:
        return "No file matches. `*` stays in one folder and `**/` crosses folders. What git ignores is skipped."
    lines = [path if readable(path) else f"{path} (reading it needs permission)" for path in paths[:MAX_PATHS]]
    if len(paths) > MAX_PATHS:
        lines.append(f"[{len(paths) - MAX_PATHS:,} more. Narrow the pattern to see them.]")
    return "\n".join(lines)


def grep(folder: Folder, args: Grep, readable: Readable) -> str:
    pattern, start = _grep_pattern(args.pattern), folder.resolve(args.path)
    if not os.path.lexists(folder.root / start):
        raise NotFound(f"There is no file or folder {start}. Use glob to find the right path.")
    if not (folder.root / start).is_dir():
        return _search(pattern, [(start, require_text(start, read_bytes(folder.root, start)))])
    allowed = {path: readable(path) for path in _files(folder) if is_under(path, [start])}
    too_large: list[str] = []
    found = _search(pattern, _text_files(folder, filter(allowed.get, allowed), too_large))
    return found + withheld([path for path in allowed if not allowed[path]]) + _left_out(too_large, "for size")


def withheld(paths: list[str]) -> str:
    """A closing note on the files that the permission rules kept out of a wide read."""
    return _left_out(paths, "for lack of permission; ask for one by its path")


def _left_out(paths: list[str], reason: str) -> str:
    more = f" and {len(paths) - MAX_NAMED:,} more" if len(paths) > MAX_NAMED else ""
    return f"\n[{counted(len(paths), 'file')} left out {reason}: {', '.join(paths[:MAX_NAMED])}{more}]" if paths else ""


def _files(folder: Folder) -> list[str]:
    """The files in the working folder that git does not ignore."""
    git, skip = folder.repository(), folder.off_limits()
    if git is None:
        return sorted(unignored(folder.root, skip))
    here = folder.path_in(git)
    names = git.names("ls-files", "-z") + untracked(git, [folder.path_in(git, place) for place in skip])
    files = set()
    for name in (name.removeprefix(f"{here}/") for name in names if is_under(name, [here])):
        path = folder.root / name
        if path.is_dir() and folder.root.resolve() / name == path.resolve():  # A submodule.
            files |= {f"{name}/{inner}" for inner in unignored(path)}
        elif os.path.lexists(path):
            files.add(name)
    return sorted(name for name in files if not is_under(name, skip))


def _text_files(folder: Folder, paths: Iterable[str], too_large: list[str]) -> Iterator[tuple[str, bytes]]:
    """Each path with its contents, less links and binary files. Those past the size limit are added to `too_large`."""
    for path in paths:
        try:
            if (folder.root / path).lstat().st_size > MAX_FILE_BYTES:
                too_large.append(path)
            else:
                yield path, require_text(path, read_bytes(folder.root, path))
        except (Refusal, OSError):
            continue


def _search(pattern: regex.Pattern[str], files: Iterable[tuple[str, bytes]]) -> str:
    deadline = time.monotonic() + TIME_LIMIT
    matches = (f"{path}:{line}" for path, content in files for line in _matches(pattern, shown(content), deadline))
    try:
        lines = list(islice(matches, MAX_MATCHES + 1))
    except TimeoutError:
        raise InvalidArgument(
            f"The search was stopped after {TIME_LIMIT:g} seconds. Narrow the path, or simplify the pattern: "
            "a repeat inside a repeat can take for ever."
        ) from None
    if len(lines) > MAX_MATCHES:
        lines[-1] = "[There are more matches. Narrow the pattern or the path to see them.]"
    return "\n".join(lines) or "No match. Binary files and what git ignores are skipped."


def _matches(pattern: regex.Pattern[str], text: str, deadline: float) -> Iterator[str]:
    """Each matching line, numbered. One search of the whole text finds the next candidate, which is much faster."""
    position, number = 0, 1
    while position < len(text) and (candidate := pattern.search(text, position, timeout=_time_left(deadline))):
        start = text.rfind("\n", 0, candidate.start()) + 1
        end = text.find("\n", start) % (len(text) + 1)
        number += text.count("\n", position, start)
        if start < len(text) and (match := pattern.search(text[start:end], timeout=_time_left(deadline))):
            yield f"{number}:{_around(match)}"
        position, number = end + 1, number + 1


def _around(match: regex.Match[str]) -> str:
    start = max(0, match.start() - MATCH_CONTEXT)
    end = start + 2 * MATCH_CONTEXT
    return "…" * (start > 0) + match.string[start:end] + "…" * (end < len(match.string))


def _time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _grep_pattern(pattern: str) -> regex.Pattern[str]:
    # Compiling unrolls counted repeats, and has no time limit.
    if math.prod(int(count) or 1 for count in regex.findall(r"\{([0-9]+)[,}]", pattern)) > MAX_REPEATS:
        raise InvalidArgument("The pattern's repeat counts are too large. Use + or * instead.")
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, ValueError) as error:
        raise InvalidArgument(f"The pattern is not a regular expression: {error}. Escape ( [ * + with \\.") from None


def _glob_pattern(folder: Folder, pattern: str) -> regex.Pattern[str]:
    for start in (f"{folder.root}/", f"{folder.root.resolve()}/", "./"):
        pattern = pattern.removeprefix(start)
    if pattern.startswith("/") or ".." in pattern.split("/"):
        raise Forbidden("The pattern leads outside your working folder. Make it relative, without `..`.")
    try:
        choices, _ = wildcards.translate(pattern + "**" if pattern.endswith("/") else pattern, flags=_WILDCARDS)
    except PatternLimitException:
        raise InvalidArgument("The pattern's braces give too many choices. Use a wildcard instead.") from None
    return regex.compile("|".join(choices) or "$^")
