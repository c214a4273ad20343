"""Tells whether a shell command installs a project's packages, and which part of it would do so in any worktree."""

import re
from dataclasses import dataclass
from functools import lru_cache

from agents.permissions.programs import program_name
from agents.permissions.script import Script, SimpleCommand

# Each install below holds one of these, so a query can pass over the other commands.
TELLING_WORDS = ("install", "sync", "npm ci", "mod download", "cargo fetch")
# A longer command is a script, which nobody could check at a glance.
LONGEST_COMMAND = 1_000

_INSTALL = re.compile(
    r"""(?:
      (?:python[\d.]* \s -m \s | uv \s)? pip[\d.]* \s install
    | (?:npm|pnpm|yarn|bun|poetry|pipenv|pdm|pixi|composer|bundle|gem) \s install
    | (?:uv|pdm|pipenv|poetry) \s sync
    | npm \s ci | go \s mod \s download | cargo \s fetch
    )(?=\s|$)""",
    re.VERBOSE,
)
# What an install may need before it. A folder that is named in full belongs to one team's worktree.
_PREPARATION = re.compile(r"cd [^/~\s]\S*$|(?:source|\.) [^/~\s]\S*activate$|(?:python[\d.]* -m|uv) venv\b|virtualenv ")
_QUIETLY = frozenset({"-q", "-qq", "--quiet", "--silent", "--no-progress"})


@dataclass(frozen=True)
class Install:
    """Two with one `packages` install the same, however the program was reached and however much it printed."""

    command: str
    packages: str


@lru_cache(maxsize=1_000)
def install_in(command: str) -> Install | None:
    """Leaves out whatever else the command does, such as a test run or a `| tail`."""
    if len(command) > LONGEST_COMMAND or (script := Script(command)).doubts:
        return None
    kept, installs, needed = [], [], 0
    for part in script.commands:
        words = _words(part)
        found = _INSTALL.match(words)
        if found or _PREPARATION.match(words):
            end = min([part.end, *(redirect.start for redirect in part.redirects)])
            kept.append(command[part.start : end].replace(" 2>&1", "").strip())
        if found:
            installs.append(re.sub(r"^(?:python[\d.]* -m )?pip[\d.]*", "pip", words))
            needed = len(kept)
    return Install(" && ".join(filter(None, kept[:needed])), " && ".join(installs)) if installs else None


def _words(part: SimpleCommand) -> str:
    words = [word.value for word in part.words if not word.assigns and word.value not in _QUIETLY]
    return " ".join([program_name(words[0]) or words[0], *words[1:]]) if words else ""
