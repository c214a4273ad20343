"""The edit tools: preview a change, then write exactly what was previewed."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from filelock import FileLock
from pydantic import BaseModel

from agents.core.errors import Conflict, Forbidden, InvalidArgument, NotFound, Refusal
from agents.core.text import counted, digest, storable
from agents.core.tools.workspace import Edit, EditFile, WriteFile
from agents.core.waits import waiting
from agents.workspace.excerpts import Seen, version_of
from agents.workspace.files import MAX_FILE_BYTES, read_bytes, write_bytes
from agents.workspace.folder import Folder
from agents.workspace.git import kept
from agents.workspace.git.diffs import diff_contents
from agents.workspace.lines import (
    BOM,
    LineEnds,
    decoded,
    encoded,
    line_ends,
    require_text,
    rewrite,
    rewrite_each,
    splice,
    with_lf,
)
from agents.workspace.masked_edits import edited_behind_masks, typed_text
from agents.workspace.near_misses import TextNotFound, text_not_found
from agents.workspace.places import Place
from agents.workspace.searching import no_such_file

# Gives what a member has seen of a path whose content has the given hash.
SeenOf = Callable[[str, str], Seen | None]

# What `read_file` adds to the text that it shows.
_READING_NOTICE = re.compile(
    r"^\[Lines \d+ to \d+ of \d+\. Use offset \d+ to go on\.\]$"
    r"|\[… [\d,]+ more characters on this line; grep can show them\]$"
    r"|^\[This file has (?:\w+ line ends|bytes that are not UTF-8), shown here as .{1,2}\.\]$",
    re.MULTILINE,
)
_ONE_AT_A_TIME = "Add surrounding lines until it is unique."
_UNIQUE_OR_ALL = "Add surrounding lines until it is unique, or set replace_all."


class Change(BaseModel, frozen=True):
    """A previewed edit. `before` and `after` are the file's hashes; a new file has no `before`."""

    path: str
    before: str | None
    after: str
    diff: str
    ends_before: LineEnds = ""
    ends_after: LineEnds = ""

    @property
    def changes_line_ends(self) -> bool:
        return bool(self.ends_before and self.ends_after) and self.ends_before != self.ends_after

    @property
    def fingerprint(self) -> str:
        """Is the same only for the same change to the same version of a file."""
        return digest([self.path, self.before, self.after])

    @property
    def changed_lines(self) -> list[str]:
        """The lines that it removes and adds, without their place in the file."""
        return [line for line in self.diff.partition("\n@@")[2].split("\n")[1:] if line.startswith(("+", "-"))]

    @property
    def hides_removals(self) -> bool:
        """Another program wrote a whole file, and has not said what that replaced."""
        return self.before == "" and "\n@@ -0,0 " in self.diff

    @property
    def added(self) -> int:
        return self.diff.partition("\n@@")[2].count("\n+")

    @property
    def removed(self) -> int:
        return self.diff.partition("\n@@")[2].count("\n-")


def plan(folder: Folder, args: Edit, earlier: Sequence[Edit] = (), seen_of: SeenOf | None = None) -> Change:
    """Preview `args` as if the `earlier` edits, which are not yet written, had been.

    With `seen_of`, a write is refused if the member saw only part of the file, or an older version. This runs git.
    """
    path = _writable(folder, args.path)
    secrets = folder.secrets(path)
    before = stored = _current(folder, path)
    if seen_of and stored and isinstance(args, WriteFile) and stored != args.content.encode(errors="replace"):
        version = version_of(stored)
        if seen := seen_of(path, version):
            seen.require_whole(path, version)
    for edit in earlier:
        with suppress(Refusal):  # An edit that is refused changes nothing.
            if folder.resolve(edit.path) == path:
                before = edited_behind_masks(_edited, path, before, edit, secrets)
    if before is None and isinstance(args, EditFile):
        raise NotFound(f"{no_such_file(Place(folder, path)).problem} To create it, use write_file.")
    try:
        after = edited_behind_masks(_edited, path, before, args, secrets)
    except TextNotFound as missed:
        has_read = seen_of and seen_of(path, version_of(stored or b""))
        raise missed.quoting() if has_read else missed from None
    ends_before, ends_after = line_ends(decoded(before or b"")), line_ends(decoded(after))
    diff = secrets.hidden_in_diff(diff_contents(path, before, after), typed_text(args))
    return Change(
        path=path,
        before=None if before is None else version_of(before),
        after=version_of(after),
        # A CR on every line of both sides would only be noise.
        diff=diff.replace("\r\n", "\n") if ends_before == ends_after == "CRLF" else diff,
        ends_before=ends_before,
        ends_after=ends_after,
    )


def still_fits(folder: Folder, change: Change) -> bool:
    """Whether the file is as the change found it, or as it leaves it."""
    content = _current(folder, _writable(folder, change.path))
    return (None if content is None else version_of(content)) in (change.before, change.after)


def changed_meanwhile(path: str) -> Conflict:
    return Conflict(f"{path} changed after this edit was made, so nothing was written. It has to be read again.")


@waiting()
def apply(folder: Folder, args: Edit, change: Change) -> str:
    """Write a previewed change. It is safe to repeat, and raises Conflict if the file is not as it was."""
    path = _writable(folder, args.path)
    with _lock(folder, path):
        content = _current(folder, path)
        found = None if content is None else version_of(content)
        if path != change.path or found not in (change.before, change.after):
            raise changed_meanwhile(args.path)
        if found != change.after:
            edited = edited_behind_masks(_edited, path, content, args, folder.secrets(path))
            if version_of(edited) != change.after:
                raise Conflict(f"This is not the edit that was previewed, so nothing was written. Read {path} again.")
            if content and folder.shelf:
                kept.keep_version(folder.shelf, path, content)
            write_bytes(folder.root, path, edited)
    is_wide = isinstance(args, EditFile) and args.replace_all
    return _report(change) + (f" It replaced {counted(change.removed, 'line')}." if is_wide else "")


def _report(change: Change) -> str:
    if change.before is None:
        return f"Created {change.path}."
    if change.before == change.after:
        return f"Nothing was written: {change.path} already has this content."
    if change.changes_line_ends:
        return f"Changed {change.path}. Its line ends were {change.ends_before}, and are now {change.ends_after}."
    if change.ends_after in ("", "LF"):
        return f"Changed {change.path}."
    return (
        f"Changed {change.path}. Its line ends are still {change.ends_after}. "
        "Only if they should become LF, write the same text again with write_file."
    )


def _writable(folder: Folder, given: str) -> str:
    path = folder.resolve(given)
    if any(_names_git(part) for part in (*PurePosixPath(os.path.normpath(given)).parts, *PurePosixPath(path).parts)):
        raise Forbidden(f"{given} is inside .git, which file tools never write. Swarmweb commits your work for you.")
    if given.endswith("/"):
        raise InvalidArgument(f"{given} names a folder. Name a file; its folders are made for you.")
    return path


def _names_git(name: str) -> bool:
    # macOS takes no notice of letter case, nor of invisible characters.
    return "".join(letter for letter in name if unicodedata.category(letter) != "Cf").casefold() == ".git"


def _current(folder: Folder, path: str) -> bytes | None:
    try:
        return read_bytes(folder.root, path)
    except NotFound:
        return None


def _edited(path: str, content: bytes | None, args: Edit) -> bytes:
    text = args.content if isinstance(args, WriteFile) else args.new_string
    if storable(text) != text:
        raise InvalidArgument("The new text holds a NUL or a lone surrogate. Write it as an escape sequence.")
    if content is None and isinstance(args, EditFile):
        raise NotFound(f"There is no file {path}.")
    old = decoded(require_text(path, content or b""))
    mark = BOM if old.startswith(BOM) else ""
    old, text = old.removeprefix(mark), text.removeprefix(mark)
    seen = with_lf(storable(old))
    if isinstance(args, WriteFile):
        new = _written(old, text)
    elif args.old_string != args.new_string and with_lf(args.old_string) == with_lf(args.new_string):
        # Only the line ends differ, so they are what is to change.
        start = _only_place(path, seen, with_lf(text), _ONE_AT_A_TIME)
        new = splice(old, start, start + len(with_lf(text)), text)
    elif args.replace_all and seen:
        new = _replaced_everywhere(path, old, seen, args)
    else:
        new = rewrite(old, _replaced(path, seen, args))
    if _READING_NOTICE.search(with_lf(text)) and not _READING_NOTICE.search(seen):
        raise InvalidArgument(
            "The new text holds a notice in square brackets that read_file added, which is no part of the file. "
            "Nothing was written. Leave it out, and use edit_file if you have not seen the file whole."
        )
    return encoded(mark + new)


def _written(old: str, text: str) -> str:
    """A file keeps its line ends, unless the new text spells out a CR or differs in nothing else."""
    seen = with_lf(storable(old))
    if "\r" in text or (text == seen and "\r" in old):
        return splice(old, 0, len(seen), text)
    return rewrite(old, text)


def _replaced(path: str, text: str, args: EditFile) -> str:
    old, new = _old_and_new(text, args)
    start = _only_place(path, text, old, _UNIQUE_OR_ALL)
    return text[:start] + new + text[start + len(old) :]


def _replaced_everywhere(path: str, exact: str, seen: str, args: EditFile) -> str:
    old, new = _old_and_new(seen, args)
    if not (count := seen.count(old)):
        _only_place(path, seen, old, "")  # It says why there is none.
    if len(seen) + count * (len(new) - len(old)) > MAX_FILE_BYTES:
        raise InvalidArgument(f"Replacing {count:,} places would make {path} too large, so nothing was written.")
    return rewrite_each(exact, old, new)


def _old_and_new(text: str, args: EditFile) -> tuple[str, str]:
    old, new = (with_lf(string).removeprefix(BOM) for string in (args.old_string, args.new_string))
    if not old and text:
        raise InvalidArgument("old_string is empty. Give the text to replace, or use write_file for the whole file.")
    if old == new:
        raise InvalidArgument("old_string and new_string are the same, so there is nothing to change.")
    return old, new


def _only_place(path: str, text: str, old: str, advice: str) -> int:
    first = text.find(old)
    if first < 0:
        raise text_not_found(path, text, old)
    if (second := text.find(old, first + 1)) >= 0:
        one, other = (text.count("\n", 0, position) + 1 for position in (first, second))
        raise InvalidArgument(f"old_string occurs more than once in {path}, first on lines {one} and {other}. {advice}")
    return first


def _lock(folder: Folder, path: str) -> FileLock:
    # Files share 256 locks, so that lock files do not pile up.
    name = version_of(os.fsencode(str(folder.root.resolve() / path).lower()))[:2]
    return FileLock(folder.data_dir / "locks" / f"edit-{name}.lock")
