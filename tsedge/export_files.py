"""Where an export's files go. They are replaced together, and only where an earlier export has put them."""

import itertools
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from tsedge.errors import TsedgeError
from tsedge.storage.card import Card
from tsedge.storage.files import holds_data, is_stream, real_path, replace_files, same_file
from tsedge.storage.locks import taking_turns

if TYPE_CHECKING:
    from tsedge.exporting import Exported, Target


def choose_path(target: "Target", output: str | PathLike[str] | None, origin: Path | None) -> Path:
    """The main file. `origin` is the source's file or folder, if it has one."""
    if output is not None:
        path = target.main_file(Path(output))
    elif origin and origin.is_dir():
        path = target.main_file(origin)
    elif origin and not origin.with_suffix(target.suffix).exists():
        path = target.main_file(origin.with_suffix(target.suffix))
    else:
        raise TsedgeError("say with -o where to write the model")
    if origin:
        _check_spares_source(target, path, origin)
    return path


def check_replaceable(target: "Target", path: Path) -> None:
    """Refuse an export to `path` that would replace anything but an earlier export."""
    for file in _all_files(target, path):
        if holds_data(file) and not (file.is_file() and target.wrote(file.read_bytes())):
            raise TsedgeError(
                f"that would overwrite {file}, which tsedge did not export, or which is too damaged to tell; "
                "choose another -o, or remove it"
            )
    for first, second in itertools.combinations([path, *target.companions(path)], 2):
        if same_file(first, second):
            raise TsedgeError(f"{first} and {second} are one file, but export writes two; choose another -o")


def write(target: "Target", path: Path, exported: "Exported", run_folder: Path | None) -> None:
    """`run_folder` is where the model came from, if that was one."""
    declared = {path, *target.companions(path)}
    if path not in exported.files or not declared.issuperset(exported.files):
        returned = ", ".join(map(str, exported.files)) or "no file"
        raise TsedgeError(
            f"the target {type(target).__name__} must return {path}, and besides it only its companions, "
            f"but it returned {returned}. Nothing was written"
        )
    # The main file goes last, and a companion without content goes away, so that a new model never meets a stale one.
    contents = {file: exported.files.get(companion) for file, companion in _companion_files(target, path).items()}
    contents[path] = exported.files[path]

    folder = path.parent if is_stream(path) else real_path(path).parent
    with taking_turns(folder):
        check_replaceable(target, path)  # again, since something may have appeared there meanwhile
        if run_folder and same_file(folder, run_folder):
            _check_run_is_current(run_folder, exported.card)
        replace_files(contents)


def _all_files(target: "Target", path: Path) -> list[Path]:
    return [path, *_companion_files(target, path)]


def _companion_files(target: "Target", path: Path) -> dict[Path, Path]:
    """Each file that is written for a companion, and that companion.

    Where `path` is a link, the companions that lie beside the file that it leads to belong to the model as well.
    """
    files = {}
    for companion, beside_real in zip(target.companions(path), target.companions(real_path(path)), strict=True):
        if beside_real.exists() and real_path(beside_real) != real_path(companion):
            files[beside_real] = companion
        files[companion] = companion
    return files


def _check_spares_source(target: "Target", path: Path, origin: Path) -> None:
    sources = [origin]
    if origin.suffix == target.suffix:  # it may be an earlier export
        sources += target.companions(origin)
    for source in sources:
        if any(same_file(source, file) for file in _all_files(target, path)):
            raise TsedgeError(f"that would overwrite the source, {source}; choose another -o")


def _check_run_is_current(folder: Path, card: Card) -> None:
    from tsedge.runs.record import RECORD, read_record_alone

    if (folder / RECORD).exists() and read_record_alone(folder).card.model_id != card.model_id:
        raise TsedgeError(
            f"another training has replaced the run in {folder}; export that, or give an -o outside the folder"
        )
