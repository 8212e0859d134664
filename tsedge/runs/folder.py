"""Claims a run folder, and replaces the run's own files in it. Imports no torch.

The folder itself, and whatever else lies in it, is the user's and stays where it is.
"""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from tsedge.errors import TsedgeError
from tsedge.runs.earlier_exports import ASIDE_PREFIX, earlier_exports
from tsedge.runs.record import (
    BACKUP,
    RECORD,
    RUN_FILES,
    WINDOWS,
    WORK_FOLDER,
    read_record,
    read_record_alone,
    scratch_folder,
)
from tsedge.storage import files, locks

log = logging.getLogger(__name__)

_MADE_BY_FILE_SYSTEMS = ("lost+found", ".DS_Store")


@contextmanager
def claim(folder: Path, force: bool) -> Iterator[None]:
    """Keep other trainings out of `folder`, having checked that a run can and may be written there."""
    if folder.exists() and not folder.is_dir():
        raise TsedgeError(f"{folder} exists and is no run folder; choose another -o")
    refusal = f"another training or search is writing to {folder}; wait for it, or choose another -o"
    with locks.claimed(folder, "train", refusal):
        try:
            if scratch_folder(folder, BACKUP).exists():
                _recover(folder)
            _check_replaceable(folder, force)
            yield
        finally:
            _remove_empty_work_folder(folder)


@contextmanager
def replace_run(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files become the run in `folder` once the block has succeeded."""
    with _staging(folder) as staged:
        yield staged
        with locks.taking_turns(folder), _exports_set_aside(folder):
            _back_up(folder)
            try:
                _move_in(staged, folder)
            except BaseException:
                _restore(folder)
                raise
            _drop_backup(folder)


def _check_replaceable(folder: Path, force: bool) -> None:
    if not os.access(folder, os.W_OK):
        raise TsedgeError(f"cannot write in {folder}; choose another -o")
    names = {path.name for path in folder.iterdir() if not path.name.startswith(files.HIDDEN_PREFIX)}
    names.difference_update(_MADE_BY_FILE_SYSTEMS)
    is_unfinished = (folder / WORK_FOLDER).is_dir() and names.isdisjoint(RUN_FILES)
    if not names or is_unfinished:
        return
    if not _holds_run(folder):
        raise TsedgeError(f"{folder} exists and is no run folder; choose another -o")
    if not force:
        raise TsedgeError(f"{folder} already holds a run; choose another -o, or replace it with --force")
    for path in (folder / name for name in RUN_FILES):
        if path.exists() and not path.is_file() and not path.is_symlink():
            raise TsedgeError(f"{path} is in the way of the run's file of that name; move it, or choose another -o")


def _holds_run(folder: Path) -> bool:
    """A damaged run counts. Another program's run.json does not."""
    has_run_files = (folder / RECORD).is_file() and (folder / WINDOWS).is_file()
    return has_run_files or _model_id(folder) is not None


def _model_id(folder: Path) -> str | None:
    try:
        return read_record_alone(folder).card.model_id
    except TsedgeError:
        return None


@contextmanager
def _staging(folder: Path, purpose: str = "new") -> Iterator[Path]:
    staged = scratch_folder(folder, purpose)
    shutil.rmtree(staged, ignore_errors=True)  # a killed process may have left it
    staged.mkdir(parents=True)
    try:
        yield staged
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _remove_empty_work_folder(folder: Path) -> None:
    with suppress(OSError):
        (folder / WORK_FOLDER).rmdir()


def _copy_run(source: Path, target: Path) -> None:
    for name in RUN_FILES:
        if os.path.lexists(source / name):
            files.copy_file(source / name, target / name)


def _move_in(staged: Path, folder: Path) -> None:
    """The record comes last. Until then its checksums keep a mix of two runs from being opened."""
    for name in RUN_FILES:
        if os.path.lexists(staged / name):
            files.move_over(staged / name, folder / name)
        else:
            (folder / name).unlink(missing_ok=True)


def _back_up(folder: Path) -> None:
    """The backup appears and disappears by a rename, so while it exists it is the whole earlier run."""
    with _staging(folder, "copy") as copy:
        _copy_run(folder, copy)
        for path in copy.iterdir():
            if not path.is_symlink():
                files.flush_to_disk(path)
        copy.rename(scratch_folder(folder, BACKUP))


def _drop_backup(folder: Path) -> None:
    with _staging(folder, "copy") as discarded:
        scratch_folder(folder, BACKUP).rename(discarded / BACKUP)


def _restore(folder: Path) -> None:
    with _staging(folder, "copy") as copy:
        _copy_run(scratch_folder(folder, BACKUP), copy)
        _move_in(copy, folder)
    _drop_backup(folder)


def _recover(folder: Path) -> None:
    """Clear up after a process that was killed while it replaced the run."""
    try:
        read_record(folder)
    except TsedgeError:
        _restore(folder)
        log.info("saving to %s was cut short; what it held before is back in place", folder)
    else:
        _drop_backup(folder)


@contextmanager
def _exports_set_aside(folder: Path) -> Iterator[None]:
    """Move the earlier run's exports and enrolments to earlier-N, lest they pass for the new run's.

    A link under the name of a run's file is kept there too, and what it leads to is left alone.
    """
    names = (folder / f"{ASIDE_PREFIX}{number}" for number in count(1))
    aside = next(path for path in names if not os.path.lexists(path))
    exports = [path.relative_to(folder) for path in earlier_exports(folder, _model_id(folder))]
    links = [folder / name for name in RUN_FILES if (folder / name).is_symlink()]
    with ExitStack() as undo:
        if exports or links:
            aside.mkdir()
            undo.callback(aside.rmdir)
        for export in exports:
            if not (aside / export.parent).exists():
                (aside / export.parent).mkdir()
                undo.callback((aside / export.parent).rmdir)
            (folder / export).rename(aside / export)
            undo.callback((aside / export).rename, folder / export)
        for link in links:
            (aside / link.name).symlink_to(files.real_path(link))
            undo.callback((aside / link.name).unlink)
        yield
        undo.pop_all()
    if exports or links:
        moved = [*map(str, exports), *(link.name for link in links)]
        log.warning("moved the earlier run's %s to %s", ", ".join(moved), aside)
    if (folder / "model.onnx").exists():
        log.warning("%s was left as it is, and is not the new model until you export", folder / "model.onnx")
