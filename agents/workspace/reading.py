"""The read tools."""

from collections.abc import Iterator
from typing import NamedTuple

from agents.core.errors import InvalidArgument, NotFound
from agents.core.pictures import Fitted, fit, format_of
from agents.core.text import counted, storable
from agents.core.tools.workspace import GitDiff, GitLog, Glob, Grep, Read, ReadFile
from agents.workspace.excerpts import Excerpt, version_of
from agents.workspace.files import read_bytes
from agents.workspace.folder import Folder
from agents.workspace.git_tools import git_diff, git_log
from agents.workspace.lines import decoded, has_invalid_bytes, line_ends, require_text, shown
from agents.workspace.places import locate
from agents.workspace.searching import Readable, glob, grep, no_such_file

MAX_OUTPUT = 60_000
MAX_LINE = 2000


def read(folder: Folder, args: Read, readable: Readable) -> str:
    """Run a read tool that was allowed. `readable` rules on the files that it meets but was not asked for by name."""
    match args:
        case ReadFile():
            text = read_file(folder, args).text
        case Glob():
            text = glob(folder, args, readable)
        case Grep():
            text = grep(folder, args, readable)
        case GitDiff():
            text = git_diff(folder, args, readable)
        case GitLog():
            text = git_log(folder, args)
    return storable(text)


class Page(NamedTuple):
    """`text` is the result of a `read_file`, and `excerpt` says which part of the file at `path` it shows."""

    text: str
    path: str
    excerpt: Excerpt | None
    picture: Fitted | None = None


def read_file(folder: Folder, args: ReadFile) -> Page:
    place = locate(folder, args.path)
    path = place.name
    try:
        data = read_bytes(place.folder.root, place.path)
    except NotFound:
        raise no_such_file(place) from None
    if format_of(data):
        picture = fit(data, path)
        return Page(picture.caption, "", None, picture)
    content = require_text(path, data)
    text, version = shown(content), version_of(content)
    if not text:
        return Page(f"[{path} is empty.]", path, Excerpt(version=version, lines=0, first=1, last=0))
    lines, first = text.removesuffix("\n").split("\n"), max(args.offset, 1)
    if first > len(lines):
        raise InvalidArgument(f"{path} has only {counted(len(lines), 'line')}. Use a smaller offset.")
    wanted = enumerate(lines[first - 1 : first - 1 + args.limit], first)
    page = list(_while_it_fits(f"{number:6}\t{_shortened(line)}" for number, line in wanted))
    if (last := first + len(page) - 1) < len(lines):
        page.append(f"[Lines {first} to {last} of {len(lines)}. Use offset {last + 1} to go on.]")
    shortened = next((number for number in range(first, last + 1) if len(lines[number - 1]) > MAX_LINE), 0)
    excerpt = Excerpt(version=version, lines=len(lines), first=first, last=last, shortened=shortened)
    return Page("\n".join([*page, *_hidden_differences(decoded(content))]), path, excerpt)


def _hidden_differences(exact: str) -> Iterator[str]:
    if (ends := line_ends(exact)) not in ("", "LF"):
        yield f"[This file has {ends} line ends, shown here as LF.]"
    if has_invalid_bytes(exact):
        yield "[This file has bytes that are not UTF-8, shown here as \ufffd.]"


def _shortened(line: str) -> str:
    if len(line) <= MAX_LINE:
        return line
    return f"{line[:MAX_LINE]}[… {len(line) - MAX_LINE:,} more characters on this line; grep can show them]"


def _while_it_fits(pieces: Iterator[str]) -> Iterator[str]:
    """The first piece, and as many more as the output has room for."""
    size = 0
    for piece in pieces:
        if size and size + len(piece) > MAX_OUTPUT:
            return
        size += len(piece) + 1
        yield piece
