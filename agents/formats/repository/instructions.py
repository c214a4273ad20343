"""AGENTS.md, CLAUDE.md and `.claude/rules`, with their `@path` imports."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import regex
from markdown_it import MarkdownIt
from wcmatch._wcparse import PatternLimitException

from agents.core.errors import Forbidden, InvalidArgument
from agents.core.text import clip, headline
from agents.formats.repository.found import Cause, Instruction, Scope, compiled_glob
from agents.formats.repository.front_matter import Fields, split_front_matter
from agents.formats.repository.source import Home, Source, TooMuch

FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
MAX_CHARACTERS = 30_000
MAX_IN_PROMPT = 120_000
MAX_IN_ALL = 1_000_000
MOST_FILES = 300
MOST_HOPS = 4
MOST_IMPORTS = 50
MOST_GLOBS = 50

# Only code needs telling from text. Emphasis would take the underscores out of a path.
_MARKDOWN = MarkdownIt("zero").enable(["code", "fence", "backticks", "list", "blockquote"])
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |\S){1,500})")
_LOOKS_LIKE_A_FILE = re.compile(r"[.~/].*|[^@]*\.(md|mdc|markdown|txt|json|ya?ml|toml)", re.IGNORECASE)


def read_instructions(source: Source, homes: Iterable[Home]) -> list[Instruction]:
    """Each file is followed by what it imports. No text is given twice."""
    reader = _Reader(source)
    for home in homes:
        scope = Scope(folder=home.subfolder) if home.subfolder else None
        for path in (home.path + name for name in FILES):
            if source.exists(path):
                with source.reading(path):
                    reader.add(path, source.text(path), scope)
        for path in source.files_in(f"{home.path}.claude/rules", lambda name: name.lower().endswith(".md"), depth=4):
            with source.reading(path):
                fields, body = split_front_matter(source.text(path))
                globs = _globs_in(fields) if fields else ()
                reader.add(
                    path, body, Scope(folder=home.subfolder, globs=globs, prefix=home.prefix) if globs else scope
                )
        if len(reader.found) >= MOST_FILES:
            source.leave_out(home.path or ".", Cause.TOO_MUCH, f"No more than {MOST_FILES} instruction files are read.")
            break
    return reader.found


def _globs_in(fields: Fields) -> tuple[str, ...]:
    """`globs` is Cursor's name for `paths`. A glob that covers everything makes the rule an ordinary one."""
    written = fields.items("paths") or fields.items("globs") or []
    globs = tuple(re.sub(r"^\.?/", "", one) for one in written if one not in ("null", "~"))
    if len(globs) > MOST_GLOBS or any(len(one) > 500 for one in globs):
        raise TooMuch(f"paths: give at most {MOST_GLOBS} globs, of up to 500 characters each.")
    for one in globs:
        try:
            compiled_glob(one)
        except (PatternLimitException, regex.error, RecursionError):
            raise InvalidArgument(f"paths: {headline(one)} is not a glob, or has too many choices in braces.") from None
    return () if {"**", "**/*"} & set(globs) else globs


def imports_in(text: str) -> list[str]:
    """The paths after an `@`, outside code and comments."""
    blocks = _MARKDOWN.parse(text) if "@" in text else []
    prose = " ".join(part.content for block in blocks for part in block.children or () if part.type == "text")
    written = (found.partition("#")[0].rstrip(".,;:!?)*\"'") for found in _IMPORT.findall(_COMMENT.sub(" ", prose)))
    return list(dict.fromkeys(one.replace("\\ ", " ").replace("\\", "/") for one in written if one))


@dataclass
class _Reader:
    source: Source
    found: list[Instruction] = field(default_factory=list)
    seen: set[tuple[str, Scope | None]] = field(default_factory=set)

    def add(self, path: str, text: str, scope: Scope | None, importers: tuple[str, ...] = ()) -> None:
        target = self.source.real_path(path)
        if not text.strip() or self._has(target, scope):
            return
        self.seen.add((target, scope))
        shown = clip(text, MAX_CHARACTERS)
        if not any(one.text == shown and one.scope in (None, scope) for one in self.found):
            self._require_room(len(shown), scope)
            if len(text) > MAX_CHARACTERS:
                message = f"It has {len(text):,} characters, so its middle is cut to leave {MAX_CHARACTERS:,}."
                self.source.leave_out(path, Cause.CUT, message)
            by = importers[-1] if importers else ""
            self.found.append(Instruction(path=path, target=target, text=shown, scope=scope, imported_by=by))
        imports = imports_in(shown)
        if len(imports) > MOST_IMPORTS:
            self.source.leave_out(path, Cause.TOO_MUCH, f"Only its first {MOST_IMPORTS} imports are followed.")
        for written in imports[:MOST_IMPORTS]:
            with self.source.reading(path, f"@{headline(written)} is not imported. "):
                self._import(written, scope, (*importers, target))

    def _has(self, target: str, scope: Scope | None) -> bool:
        return bool({(target, None), (target, scope)} & self.seen)

    def _require_room(self, size: int, scope: Scope | None) -> None:
        if scope is None and size + sum(len(one.text) for one in self.found if not one.scope) > MAX_IN_PROMPT:
            raise TooMuch(f"The instructions in a prompt have room for {MAX_IN_PROMPT:,} characters, and it is full.")
        if len(self.found) >= MOST_FILES or size + sum(len(one.text) for one in self.found) > MAX_IN_ALL:
            raise TooMuch(
                f"Instructions have room for {MOST_FILES} files and {MAX_IN_ALL:,} characters, and it is full."
            )

    def _import(self, written: str, scope: Scope | None, importers: tuple[str, ...]) -> None:
        """A word such as `@alice` or `@types/node` is no import, so it is passed over in silence."""
        if written.startswith("~"):
            raise Forbidden("It leads outside the workspace.")
        workspace = self.source.place.workspace
        path = posixpath.relpath(workspace / posixpath.dirname(importers[-1]) / written, workspace)
        real = self.source.real_path(path)
        if self._has(real, scope):
            return
        if not real.startswith("../") and not self.source.is_file(real):
            if _LOOKS_LIKE_A_FILE.fullmatch(written):
                raise InvalidArgument("There is no such file.")
            return
        if real.startswith("../") and not _LOOKS_LIKE_A_FILE.fullmatch(written) and importers[-1].startswith("../"):
            return
        if len(importers) > MOST_HOPS:
            raise TooMuch(f"Imports go at most {MOST_HOPS} deep.")
        self.add(path, self.source.text(path, is_import=True), scope, importers)
