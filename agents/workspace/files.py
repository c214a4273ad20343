"""Opening and replacing files by resolved path, one folder at a time, so that no link is ever followed."""

import errno
import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from agents.core.errors import Forbidden, InvalidArgument, NotFound, Refusal, Unavailable

MAX_FILE_BYTES = 20_000_000
UNFINISHED = ".swarmweb-unfinished"


def read_bytes(root: Path, path: str) -> bytes:
    """The contents of a regular file. Anything else is refused, and a missing file is NotFound."""
    with _parent(root, path) as (parent, name):
        _require_regular(path, os.stat(name, dir_fd=parent, follow_symlinks=False))
        with os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent), "rb") as file:
            _require_regular(path, os.fstat(file.fileno()))
            return file.read()


def write_bytes(root: Path, path: str, content: bytes) -> None:
    """Replace or create a file in one step that survives a power cut. The caller holds the file's lock."""
    with _parent(root, path, create=True) as (parent, name):
        # The name is fixed, so that a repeat clears away what a crash left.
        draft = f".{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}{UNFINISHED}"
        _discard(parent, draft)
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parent), "wb") as file:
                _copy_permissions(parent, name, file.fileno())
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
        finally:
            _discard(parent, draft)
        os.fsync(parent)


@contextmanager
def _parent(root: Path, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
    """The open folder that holds `path`, and the name in it. System errors inside the block become refusals."""
    *folders, name = PurePosixPath(path).parts or (".",)
    opened = []
    try:
        opened.append(os.open(root, os.O_RDONLY | os.O_DIRECTORY))
        for folder in folders:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(folder, dir_fd=opened[-1])
            opened.append(os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=opened[-1]))
        yield opened[-1], name
    except OSError as error:
        raise _refusal(path, error) from None
    finally:
        for descriptor in opened:
            os.close(descriptor)


def _require_regular(path: str, status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise InvalidArgument(f"{path} is a folder. Name a file; glob lists them.")
    if not stat.S_ISREG(status.st_mode):
        raise InvalidArgument(f"{path} is a pipe, socket, device or broken link. File tools take regular files only.")
    if status.st_size > MAX_FILE_BYTES:
        raise InvalidArgument(f"{path} is over the file tools' limit of {MAX_FILE_BYTES:,} bytes. Use a command on it.")


def _copy_permissions(parent: int, name: str, descriptor: int) -> None:
    with suppress(FileNotFoundError):
        status = os.stat(name, dir_fd=parent, follow_symlinks=False)
        with suppress(PermissionError):
            os.fchown(descriptor, status.st_uid, status.st_gid)
        os.fchmod(descriptor, stat.S_IMODE(status.st_mode))


def _discard(parent: int, name: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(name, dir_fd=parent)


def _refusal(path: str, error: OSError) -> Refusal:
    match error.errno:
        case errno.ENOENT:
            return NotFound(f"There is no file {path}. Use glob to find the right path.")
        case errno.ENOTDIR | errno.ELOOP:
            return InvalidArgument(f"Part of {path} is a file or a link where a folder should be. Check the path.")
        case errno.ENAMETOOLONG:
            return InvalidArgument("The file's name is too long. Choose a shorter one.")
        case errno.EACCES | errno.EPERM | errno.EROFS:
            return Forbidden(f"The system does not allow this on {path}: {error.strerror}.")
    return Unavailable(f"Cannot use {path}: {error.strerror}.")
