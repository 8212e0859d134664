"""Outputs appear whole or not at all. Links, pipes and permissions stay as the user made them."""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HIDDEN_PREFIX = ".tsedge"  # of every lock, and every file or folder of unfinished work


def real_path(path: Path) -> Path:
    """Where `path` leads, whether or not anything is there. `Path.resolve` raises on a loop of links."""
    return Path(os.path.realpath(path))


def same_file(first: Path, second: Path) -> bool:
    """Whether two paths lead to one file or folder, through links of either kind."""
    if first.exists() and second.exists():
        return first.samefile(second)
    return real_path(first) == real_path(second)


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a terminal, or an open descriptor such as /dev/stdout, wherever that leads."""
    if not path.exists():
        return False
    if path.is_fifo() or path.is_char_device():
        return True
    descriptors = real_path(Path("/dev/fd"))
    while real_path(path.parent) != descriptors:
        if not path.is_symlink():
            return False
        path = path.parent / path.readlink()
    return True


def holds_data(path: Path) -> bool:
    """Whether replacing `path` would lose anything."""
    if not path.exists() or is_stream(path):
        return False
    return not path.is_file() or path.stat().st_size > 0


def append(path: Path, content: bytes) -> None:
    """Write into what is at `path`, so that whoever has it open sees the content."""
    with path.open("ab") as file:
        file.write(content)


def replace_files(contents: Mapping[Path, bytes | None]) -> None:
    """Replace files together, in the order given. None removes a file. A link or a stream is written through."""
    for path in contents:
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "is a folder, not a file", str(path))
        if real_path(path).is_symlink():
            raise OSError(errno.ELOOP, "is a link that leads back to itself", str(path))
    streams = {path: content for path, content in contents.items() if is_stream(path)}
    files = {real_path(path): content for path, content in contents.items() if path not in streams}
    with ExitStack() as stack:
        staged = {}
        for number, (path, content) in enumerate(files.items()):
            with _blaming(path):
                staged[path] = stack.enter_context(scratch_in(path.parent)) / f"new{number}"
                if content is not None:
                    staged[path].write_bytes(content)
        for path, content in files.items():
            with _blaming(path):
                if len(contents) > 1:
                    stack.enter_context(_restored_on_failure(path, staged[path].with_name("old")))
                if content is None:
                    path.unlink(missing_ok=True)
                else:
                    move_over(staged[path], path)
        for path, content in streams.items():
            append(path, content or b"")


def move_over(new: Path, path: Path) -> None:
    """Rename `new` to `path`, with the permissions and the owner of the file that it replaces."""
    if not new.is_symlink():
        flush_to_disk(new)
        if path.is_file():
            _copy_owner(path, new)
            shutil.copymode(path, new)
    new.replace(path)


def copy_file(source: Path, target: Path) -> None:
    """Copy a file with its times, permissions and owner. A link is copied as a link."""
    shutil.copy2(source, target, follow_symlinks=False)
    if not source.is_symlink():
        _copy_owner(source, target)


def flush_to_disk(path: Path) -> None:
    """Without this, a power cut after a rename can leave the new name on a file of zeros."""
    with path.open("rb+" if sys.platform == "win32" else "rb") as file:
        os.fsync(file.fileno())


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """An empty, hidden folder, from which files can be renamed into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{HIDDEN_PREFIX}-", dir=folder) as scratch:
        yield Path(scratch)


def _copy_owner(source: Path, target: Path) -> None:
    if sys.platform != "win32":
        status = source.stat()
        # Members of the group may keep the group, but only root may keep another user as the owner.
        with suppress(OSError):
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Let an error name the user's file, and not a temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


@contextmanager
def _restored_on_failure(path: Path, backup: Path) -> Iterator[None]:
    existed = path.exists()
    if existed:
        copy_file(path, backup)
    try:
        yield
    except BaseException:
        if existed:
            backup.replace(path)
        else:
            path.unlink(missing_ok=True)
        raise
