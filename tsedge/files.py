"""Outputs appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def _scratch(beside: Path) -> Iterator[Path]:
    beside.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".tsedge-", dir=beside.parent) as folder:
        yield Path(folder)


@contextmanager
def _set_aside(path: Path, backup: Path) -> Iterator[None]:
    """Keep what is at `path` in `backup`, and put it back if the block fails."""
    existed = path.exists()
    try:
        if path.is_dir():
            path.replace(backup)
        elif path.exists():
            Path(shutil.copy2(path, backup.with_suffix(".part"))).replace(backup)
        yield
    except BaseException:
        if backup.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        if backup.exists():
            backup.replace(path)
        elif not existed and path.is_file():
            path.unlink()
        raise


def replace_files(contents: Mapping[Path, bytes | None]) -> None:
    """Replace files of one folder together. None removes a file."""
    for path in contents:
        if path.is_dir():
            raise IsADirectoryError(21, "is a folder, not a file", str(path))
    with _scratch(next(iter(contents))) as scratch, ExitStack() as undo:
        for number, data in enumerate(contents.values()):
            if data is not None:
                (scratch / f"new{number}").write_bytes(data)
        for number, (path, data) in enumerate(contents.items()):
            undo.enter_context(_set_aside(path, scratch / f"old{number}"))
            if data is None:
                path.unlink(missing_ok=True)
            else:
                (scratch / f"new{number}").replace(path)


@contextmanager
def replace_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` once the block has succeeded."""
    path = path.resolve()
    with _scratch(path) as scratch:
        staged = scratch / "new"
        staged.mkdir()
        yield staged
        with _set_aside(path, scratch / "old"):
            staged.replace(path)
