"""What was found in a repository's files for agents, and what was left out. Every path is from the workspace."""

import re
from enum import StrEnum
from functools import lru_cache

import regex
from pydantic import BaseModel
from wcmatch import glob

from agents.core.role_limits import MATCH_SECONDS
from agents.core.roles import Role
from agents.core.teams import Rules

MOST_EXPANSIONS = 100


class Cause(StrEnum):
    NOT_UTF8 = "not_utf8"
    CUT = "cut"
    TOO_MUCH = "too_much"
    UNREADABLE = "unreadable"
    INVALID = "invalid"
    FORBIDDEN = "forbidden"
    NAME_TAKEN = "name_taken"
    UNUSED = "unused"


class LeftOut(BaseModel, frozen=True):
    """A file, or a part of one, that is not used as it was written."""

    path: str
    cause: Cause
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"

    @property
    def is_fault(self) -> bool:
        """False for a setting that is only meant for another program, which is nothing to put right."""
        return self.cause != Cause.UNUSED


class Scope(BaseModel, frozen=True):
    """The paths in `folder` that match one of `globs`, or all of them if there are none.

    A rule above the workspace names paths from its own folder, so `prefix` is put in front of them.
    """

    folder: str = ""
    globs: tuple[str, ...] = ()
    prefix: str = ""

    def covers(self, path: str) -> bool:
        if self.folder and not f"{path}/".startswith(f"{self.folder}/"):
            return False
        if not self.globs:
            return True
        inner = self.prefix + path.removeprefix(self.folder).removeprefix("/")
        try:
            return any(one.match(inner, timeout=MATCH_SECONDS) for text in self.globs for one in compiled_glob(text))
        except TimeoutError:  # An instruction too many does less harm than one too few.
            return True

    def __str__(self) -> str:
        folder = f"{self.folder}/" if self.folder else ""
        return ", ".join(folder + one for one in self.globs) or folder


@lru_cache(maxsize=1024)
def compiled_glob(text: str) -> list[regex.Pattern[str]]:
    """A glob also covers what is in a folder that it names, and `app/[id]/*` also means the folder of that name."""
    spellings = {text, re.sub(r"[\[\]]", r"\\\g<0>", text)}
    patterns = [one.rstrip("/") + ending for one in spellings for ending in ("", "/**")]
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    return [regex.compile(one) for one in glob.translate(patterns, flags=flags, limit=MOST_EXPANSIONS)[0]]


class Instruction(BaseModel, frozen=True):
    """One with no `scope` is in every prompt. `target` is the real file, which differs from `path` for a link."""

    path: str
    target: str
    text: str
    scope: Scope | None = None
    imported_by: str = ""

    @property
    def is_indirect(self) -> bool:
        return bool(self.imported_by) or self.target != self.path

    @property
    def paths(self) -> set[str]:
        return {self.path, self.target}


class Skill(BaseModel, frozen=True):
    """Members read it at `path`. That is its real place, `source`, unless it lies above the workspace."""

    name: str
    description: str
    path: str
    source: str

    @property
    def has_own_folder(self) -> bool:
        """False for a link to some other part of the repository, whose files are no part of the skill."""
        return bool(re.search(r"(^|/)skills/.+/skill\.md$", self.source.lower()))


class RepositoryFiles(BaseModel, frozen=True):
    """Of `rules`, the deny and ask rules hold at once. The allow rules are only offered."""

    instructions: list[Instruction] = []
    skills: list[Skill] = []
    roles: list[Role] = []
    rules: Rules = Rules()
    left_out: list[LeftOut] = []

    @property
    def is_empty(self) -> bool:
        return self == RepositoryFiles()
