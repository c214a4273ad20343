"""Builds the diff of another program's edit from its arguments or its response, since the file is never opened."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from agents.core.text import storable

# Matching takes quadratic time at worst. Longer texts are shown one after the other.
MAX_MATCHED_LINES = 1000
# Nobody knows at which line a replacement falls.
UNPLACED_HUNK = "@@ @@"


def diff_of(path: str, arguments: dict[str, Any]) -> tuple[str, tuple[str, ...]] | None:
    """The diff, and the names of the arguments that it shows in full."""
    names: tuple[str, ...]
    match arguments:
        case {"old_string": str(old), "new_string": str(new)}:
            lines, names = list(_replacement(old, new)), ("old_string", "new_string")
        case {"edits": [_, *_] as edits} if all(map(_is_replacement, edits)):
            lines = [line for edit in edits for line in _replacement(edit["old_string"], edit["new_string"])]
            names = ("edits",) if all(len(edit) == 2 for edit in edits) else ()
        case {"content": str(content)}:
            added = _lines(content.removesuffix("\n"))
            lines, names = [f"@@ -0,0 +1,{len(added)} @@", *(f"+{line}" for line in added)], ("content",)
        case {"patch": str(patch)} if patch.startswith("@@"):
            lines, names = _lines(patch.removesuffix("\n")), ("patch",)
        case {"new_source": str(source)}:
            lines, names = list(_replacement("", source)), ("new_source",)
        case _:
            return None
    return _unified(path, lines), names


class _Hunk(BaseModel):
    old_start: int = Field(alias="oldStart")
    old_lines: int = Field(alias="oldLines")
    new_start: int = Field(alias="newStart")
    new_lines: int = Field(alias="newLines")
    lines: list[str]


class Written(BaseModel):
    """What Claude Code's Write and Edit say that they did. A new file has no hunks."""

    type: str = ""
    hunks: list[_Hunk] = Field(alias="structuredPatch")
    original: str | None = Field(None, alias="originalFile")

    def diff(self, path: str) -> str:
        lines = []
        for hunk in self.hunks:
            lines += [f"@@ -{hunk.old_start},{hunk.old_lines} +{hunk.new_start},{hunk.new_lines} @@", *hunk.lines]
        return _unified(path, lines)


def written_in(response: Any) -> Written | None:
    """None for the response of another tool, or of a version that gives no patch."""
    try:
        return Written.model_validate(response)
    except ValidationError:
        return None


def _unified(path: str, lines: list[str]) -> str:
    name = path if path.isprintable() else repr(path)
    return storable("\n".join([f"--- a/{name}", f"+++ b/{name}", *lines, ""]))


def _is_replacement(edit: Any) -> bool:
    return isinstance(edit, dict) and all(isinstance(edit.get(name), str) for name in ("old_string", "new_string"))


def _replacement(old_text: str, new_text: str) -> Iterator[str]:
    old, new = _lines(old_text), _lines(new_text)
    yield UNPLACED_HUNK
    matched = max(len(old), len(new)) <= MAX_MATCHED_LINES
    stretches = SequenceMatcher(None, old, new).get_opcodes() if matched else [("replace", 0, len(old), 0, len(new))]
    for change, old_start, old_end, new_start, new_end in stretches:
        yield from (f"{' ' if change == 'equal' else '-'}{line}" for line in old[old_start:old_end])
        yield from (f"+{line}" for line in new[new_start:new_end] if change != "equal")


def _lines(text: str) -> list[str]:
    return text.split("\n") if text else []
