"""The glob and grep tools."""

import math
import os
import posixpath
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

import regex
from wcmatch import glob as wildcards
from wcmatch._wcparse import PatternLimitException

from agents.core.brackets import with_plain_brackets
from agents.core.errors import Forbidden, InvalidArgument, NotFound, Refusal
from agents.core.text import counted, storable
from agents.core.tools.workspace import Glob, Grep
from agents.workspace.files import MAX_FILE_BYTES, read_bytes
from agents.workspace.folder import Folder
from agents.workspace.git.runs import Git, split_names
from agents.workspace.lines import require_text, shown
from agents.workspace.listing import Listing, listings, on_disk, paths_in
from agents.workspace.loose_patterns import LoosePattern, loosen
from agents.workspace.near_misses import similar_paths
from agents.workspace.places import Place, locate

Readable = Callable[[str], bool]

TIME_LIMIT = 10.0
MAX_PATHS = 500
MAX_MATCHES = 200
MAX_LINES_WITH_CONTEXT = 300
MAX_NAMED = 30
MATCH_CONTEXT = 150
MAX_REPEATS = 200_000
# Up to this many files are each judged and read. Of more, git first picks those that may hold a match.
FEW_FILES = 500
# Git is ended this share of the time limit early, so that the files it has picked can still be read.
READING_SHARE = 0.2
MAX_THREADS = 8

_GAP = "--"
_SKIPS_IGNORED = "What git ignores is skipped, unless the path names its folder."
_MORE_MATCHES = "[There are more matches. Narrow the pattern or the path to see them.]"
_UNNAMED_WITHHELD = "\n[Any files that need permission were left out; ask for one by its path.]"
_WILDCARDS = wildcards.GLOBSTAR | wildcards.BRACE | wildcards.DOTGLOB


def glob(folder: Folder, args: Glob, readable: Readable) -> str:
    deadline = time.monotonic() + TIME_LIMIT
    start, rest = split_pattern(args.pattern)
    place = locate(folder, start)
    inside, readable = "" if place.path == "." else f"{place.path}/", _readable_in(place, readable)
    with listings(place.folder, posixpath.normpath(inside + split_pattern(rest, whole=True)[0])) as listed:
        names = sorted({path for listing in listed for path in paths_in(place.folder, listing, listing.names)})
    pattern = _glob_pattern(rest, names)
    matching, is_cut = _until_cut(
        path for path in names if pattern.match(path.removeprefix(inside), timeout=_time_left(deadline))
    )
    paths = on_disk(place.folder.root.resolve(), matching)
    if is_cut and not paths:
        raise InvalidArgument("The pattern takes too long to match. Use fewer wildcards.")
    if not paths:
        return f"No file matches. `*` stays in one folder and `**/` crosses folders. {_SKIPS_IGNORED}"
    lines = [place.spell(path) + " (reading it needs permission)" * (not readable(path)) for path in paths[:MAX_PATHS]]
    if len(paths) > MAX_PATHS:
        lines.append(f"[{len(paths) - MAX_PATHS:,} more. Narrow the pattern to see them.]")
    if is_cut:
        lines.append(f"[The search was stopped after {TIME_LIMIT:g} seconds, so there may be more.]")
    return "\n".join(lines)


def grep(folder: Folder, args: Grep, readable: Readable) -> str:
    deadline = time.monotonic() + TIME_LIMIT
    pattern, place = _grep_pattern(args.pattern, args.ignore_case), locate(folder, args.path)
    root, start, readable = place.folder.root, place.path, _readable_in(place, readable)
    if not os.path.lexists(root / start):
        raise no_such_file(place, "file or folder")
    if not (root / start).is_dir():
        return _search(pattern, args, [(place.name, require_text(place.name, read_bytes(root, start)))], deadline)
    with listings(place.folder, start) as listed:
        is_wide = sum(map(len, listed)) > FEW_FILES
        loose = loosen("(?i)" * args.ignore_case + args.pattern) if is_wide else None
        picked = [_worth_reading(listing, loose, deadline - TIME_LIMIT * READING_SHARE) for listing in listed]
    paths = sorted({path for one in picked for path in paths_in(place.folder, one.listing, one.names)})
    paths = _like(place, args.glob, paths, deadline) if args.glob else paths
    too_large: list[str] = []
    files = (
        (place.spell(path), text) for path, text in _text_files(place.folder, paths, readable, too_large, deadline)
    )
    found = _search(pattern, args, files, deadline, is_cut=any(one.is_cut for one in picked))
    if is_wide:  # To name the withheld files among those that git picked would tell what they hold.
        note = "" if found.endswith(_MORE_MATCHES) else _UNNAMED_WITHHELD
    else:
        note = withheld([place.spell(path) for path in on_disk(root.resolve(), paths) if not readable(path)])
    return found + note + _left_out([place.spell(path) for path in too_large], "for size")


def no_such_file(place: Place, what: str = "file") -> NotFound:
    """Names the files that the path nearly is. `glob` would list them for anyone, so no rule is asked."""
    with listings(place.folder, ".") as listed:
        known = {path for listing in listed for path in paths_in(place.folder, listing, listing.names)} - {place.path}
    advice = similar_paths(place.path, sorted(known), place.spell) or "Use glob to find the right path."
    return NotFound(f"There is no {what} {place.name}. {advice}")


def _readable_in(place: Place, readable: Readable) -> Readable:
    return lambda path: all(map(readable, place.names_for_rules(path)))


def _like(place: Place, given: str, paths: list[str], deadline: float) -> list[str]:
    """A glob with no slash is for names at any depth. Another begins at the working folder, or at the searched one."""
    wanted, is_kept = given.removeprefix("!"), not given.startswith("!")
    for start in (f"{place.folder.root}/", f"{place.folder.root.resolve()}/", "./"):
        wanted = wanted.removeprefix(start)
    pattern = _glob_pattern(wanted + "**" * wanted.endswith("/") if "/" in wanted else f"**/{wanted}", paths)

    def matches(path: str) -> bool:
        spellings = {place.spell(path), path.removeprefix(f"{place.path}/")}
        return any(pattern.match(one, timeout=_time_left(deadline)) for one in spellings)

    kept, is_cut = _until_cut(path for path in paths if matches(path) == is_kept)
    if is_cut:
        raise InvalidArgument("The glob takes too long to match. Use fewer wildcards.")
    return kept


def withheld(paths: list[str]) -> str:
    """A closing note on the files that the permission rules kept out of a wide read."""
    return _left_out(paths, "for lack of permission; ask for one by its path")


def _left_out(paths: list[str], reason: str) -> str:
    more = f" and {len(paths) - MAX_NAMED:,} more" if len(paths) > MAX_NAMED else ""
    return f"\n[{counted(len(paths), 'file')} left out {reason}: {', '.join(paths[:MAX_NAMED])}{more}]" if paths else ""


class _Picked(NamedTuple):
    listing: Listing
    names: list[str]
    is_cut: bool = False


def _worth_reading(listing: Listing, loose: LoosePattern | None, deadline: float) -> _Picked:
    """Has git pick the files that may hold a match. Where it cannot, all of them are read."""
    if not loose or not listing:
        return _Picked(listing, listing.names)
    if listing.is_ignored:
        scope, unsearched = ["--untracked", "--no-exclude-standard"], list[str]()
    elif len(listing.unindexed) <= FEW_FILES and listing.indexed:
        scope, unsearched = [], listing.unindexed
    else:  # Git then walks the folder, and passes over a tracked file that an ignore rule covers.
        scope = ["--untracked"]
        unsearched = listing.git.names("ls-files", "-z", "-c", "--ignored", "--exclude-standard", "--", listing.place)
    options = ["-l", "-z", "--text", "--no-color", "--no-textconv", "--no-recurse-submodules", *scope]
    options += ["--ignore-case"] if loose.ignores_case else []
    for dialect, pattern in (("--perl-regexp", loose.perl), ("--extended-regexp", loose.posix)):
        status, output = _git_grep(listing.git, [*options, dialect, "-e", pattern, "--", listing.place], deadline)
        if status in (0, 1, None):
            found = {*split_names(output.rpartition(b"\0")[0]), *unsearched}
            return _Picked(listing, list(found.intersection(listing.names)), is_cut=status is None)
    return _Picked(listing, listing.names)


def _git_grep(git: Git, arguments: list[str | bytes], deadline: float) -> tuple[int | None, bytes]:
    """Gives git's exit status and output. At the deadline git is ended, and the status is None."""
    # With one thread, git would hold back what it has found until it ends.
    threads = f"--threads={max(2, min(os.cpu_count() or 2, MAX_THREADS))}"
    return git.until(deadline, "grep", threads, *arguments)


def _text_files(
    folder: Folder, paths: Iterable[str], readable: Readable, too_large: list[str], deadline: float
) -> Iterator[tuple[str, bytes]]:
    """Gives each readable text file with its contents. Those past the size limit are added to `too_large`."""
    for path in paths:
        _time_left(deadline)
        if not readable(path):
            continue
        try:
            if os.lstat(f"{folder.root}/{path}").st_size <= MAX_FILE_BYTES:
                yield path, require_text(path, read_bytes(folder.root, path))
            else:
                too_large += on_disk(folder.root.resolve(), [path])
        except (Refusal, OSError):
            continue


def _search(
    pattern: regex.Pattern[str],
    args: Grep,
    files: Iterable[tuple[str, bytes]],
    deadline: float,
    *,
    is_cut: bool = False,
) -> str:
    matches = (line for path, content in files for line in _lines_of(path, shown(content), pattern, args, deadline))
    most = MAX_PATHS if args.files_only else MAX_LINES_WITH_CONTEXT if args.context else MAX_MATCHES
    lines, ran_out = _until_cut(islice(matches, most + 1))
    if len(lines) > most:
        lines[-1] = _MORE_MATCHES
    elif is_cut or ran_out:
        advice = "Narrow the path, or simplify the pattern: a repeat inside a repeat can take for ever."
        if not lines:
            raise InvalidArgument(f"The search was stopped after {TIME_LIMIT:g} seconds, with no match yet. {advice}")
        lines.append(f"[The search was stopped after {TIME_LIMIT:g} seconds, so there may be more matches. {advice}]")
    return "\n".join(lines[lines[:1] == [_GAP] :]) or f"No match. Binary files are skipped. {_SKIPS_IGNORED}"


def _until_cut(results: Iterable[str]) -> tuple[list[str], bool]:
    """Collects results until the time runs out, and says whether it did."""
    found = []
    try:
        for result in results:
            found.append(result)
    except TimeoutError:
        return found, True
    return found, False


def _lines_of(path: str, text: str, pattern: regex.Pattern[str], args: Grep, deadline: float) -> Iterator[str]:
    """What one file adds to the result, in the form that the program grep gives it."""
    matches = _matches(pattern, text, deadline)
    if args.files_only:
        yield from (path for _ in islice(matches, 1))
    elif not args.context:
        yield from (f"{path}:{number}:{line}" for number, line in matches)
    elif found := dict(islice(matches, MAX_LINES_WITH_CONTEXT + 1)):
        lines, last = text.removesuffix("\n").split("\n"), -1
        reach = min(args.context, MAX_LINES_WITH_CONTEXT // 2 - 1)  # With more, no match would have room.
        near = {number for match in found for number in range(match - reach, match + reach + 1)}
        for number in sorted(number for number in near if 0 < number <= len(lines)):
            yield from [_GAP] * (number > last + 1)
            line, last = lines[number - 1], number
            beside = line[: 2 * MATCH_CONTEXT] + "…" * (len(line) > 2 * MATCH_CONTEXT)
            yield f"{path}:{number}:{found[number]}" if number in found else f"{path}-{number}-{beside}"


def _matches(pattern: regex.Pattern[str], text: str, deadline: float) -> Iterator[tuple[int, str]]:
    """Each matching line, numbered. One search of the whole text finds the next candidate, which is much faster."""
    position, number = 0, 1
    while position < len(text) and (candidate := pattern.search(text, position, timeout=_time_left(deadline))):
        start = text.rfind("\n", 0, candidate.start()) + 1
        end = text.find("\n", start) % (len(text) + 1)
        number += text.count("\n", position, start)
        if start < len(text) and (match := pattern.search(text[start:end], timeout=_time_left(deadline))):
            yield number, _around(match)
        position, number = end + 1, number + 1


def _around(match: regex.Match[str]) -> str:
    start = max(0, match.start() - MATCH_CONTEXT)
    end = start + 2 * MATCH_CONTEXT
    return "…" * (start > 0) + match.string[start:end] + "…" * (end < len(match.string))


def _time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _grep_pattern(pattern: str, ignore_case: bool) -> regex.Pattern[str]:
    # Compiling unrolls counted repeats, and has no time limit.
    if math.prod(int(count) or 1 for count in regex.findall(r"\{([0-9]+)[,}]", pattern)) > MAX_REPEATS:
        raise InvalidArgument("The pattern's repeat counts are too large. Use + or * instead.")
    try:
        return regex.compile(pattern, regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0))
    except (regex.error, RecursionError, ValueError) as error:
        raise InvalidArgument(f"The pattern is not a regular expression: {error}. Escape ( [ * + with \\.") from None


def split_pattern(pattern: str, *, whole: bool = False) -> tuple[str, str]:
    """Gives the folder before a glob's first wildcard, and the rest. With `whole`, the first part may name a file."""
    parts = (pattern + "**" * pattern.endswith("/")).split("/")
    candidates = parts if whole else parts[:-1]
    fixed = list(takewhile(lambda name: not regex.search(r"[*?\[{\\]", name) and storable(name) == name, candidates))
    if ".." in (rest := parts[len(fixed) :]):
        raise Forbidden("The pattern leads outside your working folder. Put any `..` before its first wildcard.")
    return "/".join(fixed) or ("/" if fixed else "."), "/".join(rest)


def _glob_pattern(pattern: str, paths: list[str]) -> regex.Pattern[str]:
    """Brackets that one of the `paths` spells out, as in app/[id], mean themselves and no choice of letters."""

    def as_meant(brackets: regex.Match[str]) -> str:
        return with_plain_brackets(brackets[0]) if any(brackets[0] in path for path in paths) else brackets[0]

    try:
        choices, _ = wildcards.translate(regex.sub(r"(?<!\\)\[+[^][/\\]+\]+", as_meant, pattern), flags=_WILDCARDS)
    except PatternLimitException:
        raise InvalidArgument("The pattern's braces give too many choices. Use a wildcard instead.") from None
    return regex.compile("|".join(choices) or "$^")
