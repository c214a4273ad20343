"""Running git on files that agents wrote, without letting those files run anything."""

import os
import re
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import IO

from agents.core.errors import NotFound, Unavailable
from agents.core.secret_values import FORGE_VARIABLES
from agents.core.text import clip, storable
from agents.core.waits import waiting
from agents.workspace.git import lock

TIME_LIMIT = 600
SWARMWEB = "Swarmweb"

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "core.safecrlf": "false",
    "log.showSignature": "false",
    "i18n.commitEncoding": "UTF-8",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
    "user.useConfigOnly": "true",
}
_VARIABLES = {"LC_ALL": "C", "GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
_NOT_INHERITED = re.compile(
    r"ANTHROPIC_|AWS_BEARER_TOKEN_BEDROCK$|SWARMWEB_|GIT_(?!CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$|EXEC_PATH$|SSH)"
)

Finished = subprocess.CompletedProcess[bytes]


@dataclass(frozen=True)
class Git:
    """Git at the top of `folder`. Only without `git_dir` does it look there for a repository."""

    folder: Path
    git_dir: Path | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)

    def with_variables(self, **variables: str) -> "Git":
        return replace(self, variables={**self.variables, **variables})

    def with_settings(self, settings: Mapping[str, str]) -> "Git":
        return replace(self, settings={**self.settings, **settings})

    @waiting()
    def attempt(self, *args: str, stdin: bytes = b"") -> Finished:
        """Run git and leave its exit status to the caller."""
        try:
            # In a session of its own, git finishes its step even if we are killed.
            return subprocess.run(
                self._command(args),
                cwd=self.folder,
                env=self._environment(),
                input=stdin,
                capture_output=True,
                timeout=TIME_LIMIT,
                start_new_session=True,
                pass_fds=lock.held.get(),
            )
        except subprocess.TimeoutExpired:
            raise Unavailable(f"git {args[0]} took more than {TIME_LIMIT} seconds in {self.folder}.") from None
        except OSError as error:
            raise self._cannot_start(error) from None

    @contextmanager
    @waiting()
    def output(self, *args: str) -> Iterator[IO[bytes]]:
        """Gives git's output as it comes, and ends git with the block, so that only what is read is worked out."""
        try:
            process = subprocess.Popen(
                self._command(args),
                cwd=self.folder,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        except OSError as error:
            raise self._cannot_start(error) from None
        with process:
            assert process.stdout
            try:
                yield process.stdout
            finally:
                process.kill()

    @waiting()
    def until(self, deadline: float, *args: str | bytes) -> tuple[int | None, bytes]:
        """Gives git's exit status and output. At the deadline git is ended, and the status is None."""
        try:
            finished = subprocess.run(
                self._command(map(os.fsdecode, args)),
                cwd=self.folder,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=max(0, deadline - time.monotonic()),
            )
        except subprocess.TimeoutExpired as stopped:
            return None, stopped.stdout or b""
        except OSError:  # An argument may be too long.
            return -1, b""
        return finished.returncode, finished.stdout

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        finished = self.attempt(*args, stdin=stdin)
        if finished.returncode:
            raise Unavailable(f"git {args[0]} failed: {complaint(finished)}")
        return finished.stdout

    def line(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).removesuffix("\n")

    def names(self, *args: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return split_names(self.run(*args))

    def lines(self, *args: str) -> list[str]:
        return [line for line in self.line(*args).split("\n") if line]

    def configuration(self, pattern: str) -> dict[str, str]:
        """The settings in force whose names match a regular expression."""
        entries = split_names(self.attempt("config", "-z", "--get-regexp", pattern).stdout)
        return {key: value if given else "true" for key, given, value in (entry.partition("\n") for entry in entries)}

    def find_commit(self, revision: str) -> str | None:
        found = self.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", f"{storable(revision)}^{{commit}}")
        sha = found.stdout.decode().strip()
        return sha if found.returncode == 0 and sha.isalnum() else None

    def require_commit(self, revision: str) -> str:
        if sha := self.find_commit(revision):
            return sha
        raise NotFound(f"The repository has no branch or commit {revision!r}. Name one that exists.")

    def tree(self, commit: str) -> str:
        return self.line("rev-parse", f"{commit}^{{tree}}")

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def common_dir(self) -> Path:
        """The git folder that all of the repository's worktrees share."""
        return (self.folder / self.line("rev-parse", "--git-common-dir")).resolve()

    def commit_tree(
        self, tree: str, parents: Iterable[str], message: str, author: str | None = SWARMWEB, *, signed: bool = False
    ) -> str:
        """Make a commit that is on no branch yet. With no `author` it is the user's own, if git knows who they are."""
        as_user = author is None and self.attempt("var", "GIT_COMMITTER_IDENT").returncode == 0
        git = self if as_user else replace(self, variables={**_identity(author or SWARMWEB), **self.variables})
        options = ["--gpg-sign" if signed else "--no-gpg-sign"]
        options += [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
        return git.line("commit-tree", *options, tree, stdin=f"{storable(message).strip()}\n".encode())

    def _command(self, args: Iterable[str]) -> list[str]:
        place = [f"--git-dir={self.git_dir}", f"--work-tree={self.folder}"] if self.git_dir else []
        return ["git", *place, *args]

    def _cannot_start(self, error: OSError) -> Unavailable:
        return Unavailable(f"Cannot run git in {self.folder}: {error}. Check that both are there.")

    def _environment(self) -> dict[str, str]:
        names = (name for name in os.environ if not _NOT_INHERITED.match(name) and name not in FORGE_VARIABLES)
        environment = {name: os.environ[name] for name in names}
        # A relative entry would find programs in the folder, where agents write.
        environment["PATH"] = os.pathsep.join(entry for entry in os.get_exec_path() if entry.startswith("/"))
        settings = {**_SETTINGS, **self.settings}
        for number, (key, value) in enumerate(settings.items()):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return {**environment, "GIT_CONFIG_COUNT": str(len(settings)), **_VARIABLES, **self.variables}


def complaint(finished: Finished) -> str:
    return clip(storable(os.fsdecode(finished.stderr or finished.stdout)).strip(), 2000)


def split_names(output: bytes) -> list[str]:
    return [name for name in os.fsdecode(output).split("\0") if name]


def join_names(names: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def is_under(name: str, places: Iterable[str]) -> bool:
    """Whether a relative path is one of `places`, or lies inside one."""
    return any(place in (".", name) or name.startswith(f"{place}/") for place in places)


def folders_of(name: str) -> list[str]:
    """The folders that a relative path lies in, outermost first."""
    return list(accumulate(name.split("/")[:-1], "{}/{}".format))


def _identity(author: str) -> dict[str, str]:
    address = re.sub(r"[^\w-]+", "-", author).strip("-").lower()
    return {
        "GIT_AUTHOR_NAME": storable(author) if address else SWARMWEB,
        "GIT_AUTHOR_EMAIL": f"{address or 'swarmweb'}@swarmweb.invalid",
        "GIT_COMMITTER_NAME": SWARMWEB,
        "GIT_COMMITTER_EMAIL": "swarmweb@swarmweb.invalid",
    }
