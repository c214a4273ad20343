"""The bubblewrap sandbox: what a command can see, and what it can change."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from agents.core.abort import Abort
from agents.core.secret_files import HOME_SECRETS
from agents.core.tools.workspace import Bash
from agents.core.waits import waiting
from agents.workspace.disk import delete_folder
from agents.workspace.folder import Folder
from agents.workspace.git import own_git, submodules
from agents.workspace.shell import caches, hidden_files, scratch, toolchains
from agents.workspace.shell.environment import users_path
from agents.workspace.shell.survey import survey

MAX_SHARED_MEMORY = 512 * 2**20

_ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
_DEVICES = ("--dev", "/dev", "--proc", "/proc")
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
    *("/nix", "/gnu", "/snap", "/var/lib/dpkg", "/var/lib/rpm", "/var/lib/ca-certificates", "/var/cache/fontconfig"),
)
TMP = Path("/tmp")
# The real ones hold other programs' sockets, which a read-only mount would leave open.
_SHARED = ("/var/tmp", "/run")
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private")


class Access(Enum):
    SCRATCH = auto()  # Empty; what is written there is thrown away.
    HIDDEN = auto()
    READ = auto()
    WRITE = auto()


@dataclass(frozen=True)
class StandIn:
    """Another folder or file, shown in a path's place."""

    source: Path
    access: Access


Mounts = dict[Path, Access | StandIn]


@dataclass(frozen=True)
class View:
    """What people have decided that a team's commands see, beyond what every command does."""

    folders: Sequence[str] = ()  # Shown, read-only.
    projects: Sequence[str] = ()  # Other people's work, which is hidden even where it lies among the system's files.
    secret_files: Sequence[str] = ()
    readable: Callable[[str], bool] = lambda path: False  # Whether a rule lets this secret file be read.
    # The rest is for an agent that runs in the sandbox as a whole.
    home: Path | None = None  # Stands in for the home folder, and is kept.
    programs: Sequence[Path] = ()  # Shown as the toolchains are.
    more: Mounts = field(default_factory=dict)


def trusted_path() -> str:
    """The system's own programs come first, since a folder on PATH may be one in which a team works."""
    return os.pathsep.join([os.defpath, *map(str, users_path())])


@cache
def program() -> str:
    return shutil.which("bwrap", path=trusted_path()) or "/usr/bin/bwrap"


@cache
def available() -> bool:
    """Whether bubblewrap is installed, and the system lets it isolate a command."""
    return works()


@cache
def _can_size_memory() -> bool:
    return works("--size", "4096", "--tmpfs", "/dev/shm")  # Since bubblewrap 0.7.


def bare(*options: str) -> list[str]:
    """The start of a command line that isolates a program of our own choosing. It hides no file."""
    return [program(), *_ISOLATION, "--ro-bind", "/", "/", *_DEVICES, *options]


@waiting()
def works(*options: str, entry: Sequence[str] = ()) -> bool:
    """Whether bubblewrap takes these options, when it is started through the words of `entry`."""
    trial = [*entry, *bare(*options), "true"]
    try:
        return subprocess.run(trial, capture_output=True, timeout=30, cwd="/").returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


@contextmanager
def options(folder: Folder, args: Bash, view: View, variables: Mapping[str, str], abort: Abort) -> Iterator[list[str]]:
    """Bubblewrap's options for one command, which must end inside the block. The caller holds `folder.scratch`."""
    throwaway = Path(mkdtemp(prefix="once-", dir=folder.scratch))
    try:
        with scratch.held(folder.caches):
            mounts = _mounts(folder, args, view, throwaway, abort)
            words = [*_ISOLATION, *(["--share-net"] if args.network else []), *_words(mounts, throwaway)]
            for name, value in {**caches.variables(), **variables, "TMPDIR": "/tmp"}.items():
                words += ["--setenv", name, value]
            yield [*words, "--chdir", str(folder.root.resolve())]
    finally:
        delete_folder(throwaway)


def _mounts(folder: Folder, args: Bash, view: View, throwaway: Path, abort: Abort) -> Mounts:
    root, home, data_dir = folder.root.resolve(), Path.home().resolve(), folder.data_dir.resolve()
    mounts: Mounts = {path: Access.READ for path in map(Path, _SYSTEM) if path.exists() and not path.is_symlink()}
    mounts |= dict.fromkeys(_projects_among(mounts, view), Access.HIDDEN)
    mounts |= dict.fromkeys(map(Path, _SHARED), Access.SCRATCH)
    mounts |= {
        home: StandIn(_furnished(view.home or throwaway / "home"), Access.WRITE),
        TMP: StandIn(folder.tmp, Access.WRITE),
    }
    mounts |= dict.fromkeys(_added_folders(view, data_dir), Access.READ)
    own = {path: access for path, access in _repository(folder).items() if path.exists() and path not in (home, TMP)}
    mounts |= {**own, root: Access.WRITE, data_dir: Access.HIDDEN}
    mounts.pop(Path("/"), None)
    if folder.worktree:
        mounts[folder.worktree.path / ".git"] = StandIn(own_git.in_sandbox(folder.worktree), Access.WRITE)
    if (swarmweb := Path(sys.prefix).resolve()) != root and swarmweb.is_relative_to(root):
        mounts[swarmweb] = Access.READ  # The server loads its own code from there.
    mounts |= _caches(folder, mounts, throwaway)
    mounts |= _hiding([*map(Path, _SYSTEM_SECRETS), *(home / name for name in HOME_SECRETS)], mounts)

    # A team that works in place, in a subfolder, sees the rest of the checkout too.
    top = next((path for path in folder.top.parents if own.get(path) is Access.READ), folder.top)
    unseen = [path for path, access in mounts.items() if access not in (Access.READ, Access.WRITE)]
    found = survey(top, skip=unseen, watch=hidden_files.watched_names(folder))
    theirs = folder.worktree.checkout if folder.worktree else top
    environments = (survey(theirs, skip=[data_dir]) if folder.worktree else found).environments
    _add_toolchains(mounts, folder, toolchains.places([theirs / name for name in environments], folder))
    _add_toolchains(mounts, folder, view.programs)
    mounts |= view.more
    mounts |= _hiding(hidden_files.to_hide(folder, top, found, view.secret_files, view.readable), mounts)
    caches.lend(folder.caches, found.manifests, args.command, abort)
    # Where the person's own folders are shown, none is made just to mount on.
    for path in sorted(mounts):
        if _shows(path, mounts) and not os.path.exists(path):
            mounts = {other: access for other, access in mounts.items() if not other.is_relative_to(path)}
    for path in mounts if view.home else ():
        if view.home and _around(path, mounts) == home:
            make_way_to(view.home, path.relative_to(home), for_folder=_source_of(path, mounts).is_dir())
    return mounts | _guards(mounts)


def _repository(folder: Folder) -> dict[Path, Access]:
    """All that `git status` reads. A worktree's commands have no business in the user's checkout."""
    if worktree := folder.worktree:
        borrowed = [*own_git.borrowed_folders(worktree.repository), *submodules.borrowed_folders(worktree)]
        return {worktree.checkout: Access.HIDDEN} | dict.fromkeys([worktree.path, *borrowed], Access.READ)
    git, dot_git = folder.repository(), folder.root.resolve() / ".git"
    readable = [git.folder, *own_git.borrowed_folders(git), git.common_dir()] if git else []
    return dict.fromkeys(readable + ([] if dot_git.is_symlink() else [dot_git]), Access.READ)


def _projects_among(system: Mounts, view: View) -> Iterator[Path]:
    for path in (Path(os.path.realpath(name)) for name in view.projects):
        if _around(path, system) and path != Path("/usr/local") and os.path.isdir(path):
            yield path


def _added_folders(view: View, data_dir: Path) -> Iterator[Path]:
    """One that has become a link since it was added is left out, because a command may have made that link."""
    for path in map(Path, view.folders):
        if os.path.realpath(path) == str(path) and os.path.isdir(path) and not path.is_relative_to(data_dir):
            yield path


def _furnished(home: Path) -> Path:
    for name, text in caches.home_files().items():
        make_way_to(home, Path(name), for_folder=False)
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    return home


def _caches(folder: Folder, mounts: Mounts, throwaway: Path) -> Mounts:
    added: Mounts = {}
    for one in caches.known().values():
        place = _as_seen(one.place, mounts)
        if place not in mounts and place not in folder.top.parents:
            (folder.caches / one.name).mkdir(exist_ok=True)
            (folder.caches / one.name).chmod(0o700)
            added[place] = StandIn(folder.caches / one.name, Access.WRITE)
            added |= {path: StandIn(source, Access.READ) for path, source in one.lent().items()}
            if one.name == "cargo":
                (throwaway / "cargo.toml").write_text(caches.cargo_settings())
                added[place / "config.toml"] = StandIn(throwaway / "cargo.toml", Access.READ)
    return added


def _add_toolchains(mounts: Mounts, folder: Folder, places: Iterable[Path]) -> None:
    """Each is shown under both its given and its real name."""
    home, data_dir = Path.home().resolve(), folder.data_dir.resolve()
    real = {path: Path(os.path.realpath(path)) for path in set(places) if os.path.exists(path)}
    names = {(name, real[path]) for path in real for name in (real[path], _as_seen(path, mounts))}
    for name, source in sorted(names):
        is_private = home.is_relative_to(source) or source.is_relative_to(data_dir) or source in mounts
        if not is_private and name not in mounts and not _shows(name, mounts) and name.parts[1] not in ("dev", "proc"):
            mounts[name] = Access.READ
            mounts |= _hiding([name / ".condarc"], mounts)


def _as_seen(path: Path, mounts: Mounts) -> Path:
    """The path in the sandbox. Links to the home folder are there too, and so are those in a folder that is shown."""
    path, home = Path(os.path.normpath(path)), Path.home()
    path = home.resolve() / path.relative_to(home) if path.is_relative_to(home) else path
    is_linked = f"/{''.join(path.parts[1:2])}" in _SYSTEM or _shows(path, mounts)
    return Path(os.path.realpath(path)) if is_linked else path


def _hiding(paths: Iterable[Path], mounts: Mounts) -> Mounts:
    shown = (path for path in paths if os.path.exists(path) and not path.is_symlink() and _shows(path, mounts))
    return {path: Access.HIDDEN for path in shown if path not in mounts}


def _around(path: Path, mounts: Mounts) -> Path | None:
    """The nearest mount above a path."""
    return next((parent for parent in path.parents if parent in mounts), None)


def _shows(path: Path, mounts: Mounts) -> bool:
    """Whether a mount above the path shows what is really there."""
    return (around := _around(path, mounts)) is not None and mounts[around] in (Access.READ, Access.WRITE)


def _guards(mounts: Mounts) -> Mounts:
    """Mounts that keep bubblewrap from following a link that a command left in /tmp or a cache.

    Whatever is mounted deep inside one gets a fresh folder at the first step there, which no command can replace.
    """
    guards: Mounts = {}
    for path in mounts:
        around = _around(path, mounts)
        outer = mounts[around] if around else None
        if around and isinstance(outer, StandIn) and outer.access is Access.WRITE and around != Path.home().resolve():
            first = path.relative_to(around).parts[0]
            guards |= {} if around / first == path else {around / first: Access.SCRATCH}
            _make_way(outer.source / first, for_folder=around / first != path or _source_of(path, mounts).is_dir())
    return guards


def _source_of(path: Path, mounts: Mounts) -> Path:
    return access.source if isinstance(access := mounts[path], StandIn) else path


def make_way_to(home: Path, inside: Path, *, for_folder: bool) -> None:
    """Removes whatever an agent left in the way to a place in its own folder. It is not running meanwhile."""
    for folder in reversed(inside.parents[:-1]):
        _make_way(home / folder, for_folder=True)
    _make_way(home / inside, for_folder=for_folder)


def _make_way(spot: Path, *, for_folder: bool) -> None:
    if spot.is_symlink() or (spot.exists() and not spot.is_dir() and (for_folder or not spot.is_file())):
        spot.unlink(missing_ok=True)
    elif spot.is_dir() and not for_folder:
        delete_folder(spot)


def _words(mounts: Mounts, throwaway: Path) -> list[str]:
    """Whatever is in memory is made read-only or given a size. The rest is on disk, where the disk guard sees it."""
    words, sealed = list(_DEVICES), ["/", "/dev"]
    if _can_size_memory():
        words += ["--size", str(MAX_SHARED_MEMORY), "--tmpfs", "/dev/shm"]
    else:
        words += ["--bind", mkdtemp(dir=throwaway), "/dev/shm"]
    for path in sorted(mounts):  # A folder sorts before what is in it, so the inner mount wins.
        match mounts[path]:
            case StandIn(source, access):
                words += ["--bind" if access is Access.WRITE else "--ro-bind-try", str(source), str(path)]
            case Access.WRITE:
                words += ["--bind", str(path), str(path)]
            case Access.READ:
                words += ["--ro-bind-try", os.path.realpath(path), str(path)]
            case Access.SCRATCH:
                words += ["--bind", mkdtemp(dir=throwaway), str(path)]
            case Access.HIDDEN if path.is_dir():
                words += ["--tmpfs", str(path)]
                sealed.append(str(path))
            case Access.HIDDEN:
                words += ["--ro-bind", os.devnull, str(path)]
    for path in (*map(Path, _SYSTEM), Path("/var/run"), Path.home()):
        is_free = not _shows(path, mounts) and not any(one.is_relative_to(path) for one in mounts)
        if is_free and path.exists() and path.resolve() != path:
            words += ["--symlink", str(path.resolve()), str(path)]
    return words + [word for path in sealed for word in ("--remount-ro", path)]
