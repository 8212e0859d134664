"""Keeps processes and threads from writing to one place at once.

The operating system holds each lock, on a hidden file, so it ends with its process. A file left behind locks nothing.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from tsedge.errors import TsedgeError
from tsedge.storage.files import HIDDEN_PREFIX, real_path

_RETRY_SECONDS = 0.02

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def _release(descriptor: int, file: Path) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
        os.close(descriptor)
        with suppress(OSError):  # Windows does not remove a file that the next holder has open
            file.unlink()

else:
    import fcntl

    def _try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _release(descriptor: int, file: Path) -> None:
        with suppress(OSError):
            file.unlink()
        os.close(descriptor)


def taking_turns(folder: Path) -> AbstractContextManager[None]:
    """For a brief change to the models, enrolments or run in `folder`. Waits for any other such change."""
    return _locked(real_path(folder), "write", None)


def claimed(folder: Path, name: str, refusal: str) -> AbstractContextManager[None]:
    """For long work on what `name` stands for in `folder`. Raises `refusal` if someone else is at it."""
    return _locked(real_path(folder), name, refusal)


@contextmanager
def _locked(folder: Path, name: str, refusal: str | None) -> Iterator[None]:
    """The folder is made if need be, and removed again if nothing was put into it."""
    file = folder / f"{HIDDEN_PREFIX}-{name}.lock"
    absent = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        descriptor = _acquire(file, refusal)
        try:
            yield
        finally:
            _release(descriptor, file)
    finally:
        for path in absent:
            with suppress(OSError):
                path.rmdir()


def _acquire(file: Path, refusal: str | None) -> int:
    while True:
        descriptor = _open(file)
        try:
            is_free = _try_lock(descriptor)
            if is_free and _is_still_at(descriptor, file):
                return descriptor
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)
        if not is_free and refusal:
            raise TsedgeError(refusal)
        time.sleep(_RETRY_SECONDS)


def _open(file: Path) -> int:
    # NFS locks only what is open for writing. But a file that another user left behind may be only readable.
    is_read_only = os.access(file, os.R_OK) and not os.access(file, os.W_OK)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        return os.open(file, os.O_CREAT | (os.O_RDONLY if is_read_only else os.O_RDWR), 0o666)
    except OSError as error:
        cause = "it is no folder" if isinstance(error, FileExistsError) else error.strerror
        raise TsedgeError(f"cannot write in {file.parent}: {cause}") from None


def _is_still_at(descriptor: int, file: Path) -> bool:
    """The last holder removes the file, and a lock on a removed file keeps nobody out."""
    try:
        return os.path.samestat(os.fstat(descriptor), file.stat())
    except FileNotFoundError:
        return False
