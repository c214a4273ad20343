"""Finds the compilers, interpreters and certificates that the sandbox must show beside the system's own.

Only the server's variables and the person's checkout have a say. A worktree has none, since a command could point
anything in it at a secret.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agents.workspace.folder import Folder
from agents.workspace.shell.environment import users_path
from agents.workspace.shell.unconfined import is_out_of_reach

_IN_HOME = (
    *(".pyenv", ".rbenv", ".nodenv", ".rvm", ".asdf", ".nvm", ".fnm", ".volta", ".sdkman", ".ghcup", ".opam"),
    *(".rustup", ".cargo/bin", ".tool-versions"),
    *(".local/pipx", ".local/share/pipx", ".local/share/uv/python", ".local/share/uv/tools", ".local/share/pnpm"),
    *(".local/share/mise", ".local/share/fnm", ".local/share/virtualenvs", ".cache/pypoetry/virtualenvs"),
    *(".cache/ms-playwright", ".config/git/ignore"),
)
_NAMED_BY = re.compile(
    r"""(PYENV|RBENV|NODENV|DOTNET)_ROOT|(NVM|FNM|SDKMAN|ASDF|ASDF_DATA|MISE_DATA)_DIR|GOROOT|CC|CXX
    |(RUSTUP|JAVA|VOLTA|PNPM|GEM|MAVEN|ANDROID)_HOME|(CONDA|HOMEBREW)_PREFIX|(GEM|PKG_CONFIG|LD_LIBRARY)_PATH
    |SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS""",
    re.VERBOSE,
)
_BESIDE_PROGRAMS = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
# A folder that has one of these is one toolchain and nothing else: conda's, a JDK, Go, Maven or Homebrew.
_MARKS_OF_A_TOOLCHAIN = ("conda-meta", "lib/jvm.cfg", "pkg/tool", "bin/m2.conf", "Cellar")


def places(environments: Iterable[Path], folder: Folder) -> Iterator[Path]:
    """`environments` are the virtual environments in the person's checkout."""
    named = [part for name, value in os.environ.items() if _NAMED_BY.fullmatch(name) for part in value.split(":")]
    yield from (Path(path) for path in named if is_out_of_reach(path, folder))
    yield from (Path.home() / name for name in _IN_HOME)
    yield Path("/etc/resolv.conf")
    programs = [entry for entry in users_path() if is_out_of_reach(str(entry), folder)]
    programs += [target for entry in programs for target in _linked_programs(entry)]
    for entry in set(programs):
        yield entry
        yield from _around(entry.parent) if os.path.isdir(entry) else ()
        # A program that npm installed loads the rest of its package, and the packages beside that.
        yield from [folder for folder in entry.parents if folder.name == "node_modules"][-1:]
    for base in {base for environment in environments for base in _base_interpreters(environment)}:
        if is_out_of_reach(str(base), folder):
            yield from (path for path in (base, *_around(base.parent)) if path == base.parent or not path.is_symlink())


def needed_by(files: Iterable[Path]) -> Iterator[Path]:
    """Gives what a command that an administrator wrote needs, from the programs, scripts and folders that it names."""
    for path in (spelling for file in files for spelling in (file, Path(os.path.realpath(file)))):
        programs = path if os.path.isdir(path) else path.parent
        yield path
        yield from [folder for folder in path.parents if folder.name == "node_modules"][-1:]
        if programs.name == "bin":
            yield from (programs, *_around(programs.parent), *_linked_programs(programs))
            for base in _base_interpreters(programs.parent):
                yield from (base, *_around(base.parent))


def _around(prefix: Path) -> list[Path]:
    if any(os.path.exists(prefix / mark) for mark in _MARKS_OF_A_TOOLCHAIN):
        return [prefix]
    # In these two, `share` is where every program keeps the person's own data.
    is_personal = os.path.realpath(prefix) in map(os.path.realpath, (Path.home(), Path.home() / ".local"))
    return [prefix / name for name in (*_BESIDE_PROGRAMS, *([] if is_personal else ["share"]))]


def _linked_programs(entry: Path) -> Iterator[Path]:
    """Where the links in a folder of programs lead: to another such folder, or to a program that stands alone."""
    if os.path.realpath(entry) in ("/usr/bin", "/usr/sbin", "/bin", "/sbin"):
        return
    with suppress(OSError):
        is_toolchain = (entry.parent / "conda-meta").exists()
        for link in [] if is_toolchain else [one for one in os.scandir(entry) if one.is_symlink()]:
            if os.path.isfile(target := Path(os.path.realpath(link))) and os.access(target, os.X_OK):
                yield target.parent if target.parent.name == "bin" else target


def _base_interpreters(environment: Path) -> Iterator[Path]:
    """A team that works in place can write pyvenv.cfg, so what it names is shown only if that is a real Python."""
    named = [Path(os.path.realpath(environment / "bin/python")).parent]
    with suppress(OSError):
        named.append((environment / "bin" / os.readlink(environment / "bin/python")).parent)
    with suppress(OSError):
        if (settings := environment / "pyvenv.cfg").is_file():
            with settings.open(errors="replace") as file:
                named += map(Path, re.findall(r"^home *= *(/[^\0\n]*?) *$", file.read(10_000), re.MULTILINE))
    for programs in named:
        with suppress(OSError):
            prefix = programs.parent.resolve()
            if programs.resolve() == prefix / "bin" and any(prefix.glob("lib*/p*/os.py")):
                yield programs
