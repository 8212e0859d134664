"""Where an export's files go. They are replaced together, and only where an earlier export has put them."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import ClassVar

from tsedge.errors import TsedgeError
from tsedge.storage.files import holds_data, is_stream, real_path, replace_files, same_file
from tsedge.storage.locks import taking_turns

# The names of the built-in targets.
ONNX_TARGET = "onnx"
C_TARGET = "c"

DEFAULT_NAME = "model"  # of a main file, before its suffix


class FileSet(ABC):
    """The files of one kind of export: a main file and its companions. `tsedge.exporting.Target` adds their content."""

    suffix: ClassVar[str]  # of the main file

    def main_file(self, output: Path) -> Path:
        """For the file or the folder that -o names."""
        return output / f"{DEFAULT_NAME}{self.suffix}" if output.is_dir() else output

    def default_output(self, origin: Path) -> Path | None:
        """What stands for -o where it is not given, for a source at `origin`. None if the user must choose."""
        if origin.is_dir():
            return origin
        beside = origin.with_suffix(self.suffix)
        return None if beside.exists() else beside

    def companions(self, path: Path) -> list[Path]:
        """The other files that belong to a main file. One that an export does not have is removed."""
        return []

    def shared_files(self, path: Path) -> list[Path]:
        """Files that serve every export in a folder. None is removed, and one that is the user's own is left as is."""
        return []

    @abstractmethod
    def wrote(self, content: bytes) -> bool:
        """Whether a file is from an earlier export of this kind, and so may be replaced."""


def choose_path(target: FileSet, output: str | PathLike[str] | None, origin: Path | None) -> Path:
    """The main file. `origin` is the source's file or folder, if it has one."""
    if output is None and origin:
        output = target.default_output(origin)
    if output is None:
        raise TsedgeError("say with -o where to write the model")
    path = target.main_file(Path(output))
    if origin:
        _check_spares_source(target, path, origin)
    return path


def check_replaceable(target: FileSet, path: Path) -> None:
    """Refuse an export to `path` that would replace anything but an earlier export."""
    for file in _all_files(target, path):
        if _is_users_own(target, file):
            raise TsedgeError(
                f"that would overwrite {file}, which tsedge did not export, or which is too damaged to tell; "
                "choose another -o, or remove it"
            )
    for first, second in itertools.combinations([path, *target.companions(path)], 2):
        if same_file(first, second):
            raise TsedgeError(f"{first} and {second} are one file, but export writes two; choose another -o")


def write(
    target: FileSet, path: Path, files: Mapping[Path, bytes], check_folder: Callable[[Path], None]
) -> dict[Path, bytes]:
    """Returns those of `files` that were written.

    `check_folder` may refuse the folder of `path`. Nothing else writes there from then until the files are in.
    """
    shared = {file: files[file] for file in target.shared_files(path) if file in files}
    declared = {path, *target.companions(path), *shared}
    if path not in files or not declared.issuperset(files):
        returned = ", ".join(map(str, files)) or "no file"
        raise TsedgeError(
            f"the target {type(target).__name__} must return {path}, and besides it only its companions, "
            f"but it returned {returned}. Nothing was written"
        )
    if not all(isinstance(content, bytes) for content in files.values()):
        raise TsedgeError(f"the target {type(target).__name__} must return bytes for each file. Nothing was written")
    # The main file goes last, and a companion without content goes away, so that a new model never meets a stale one.
    contents = {file: files.get(companion) for file, companion in _companion_files(target, path).items()}
    contents |= shared
    contents[path] = files[path]

    folder = path.parent if is_stream(path) else real_path(path).parent
    with taking_turns(folder):
        check_replaceable(target, path)  # again, since something may have appeared there meanwhile
        check_folder(folder)
        spared = [file for file in shared if _is_users_own(target, file)]
        replace_files({file: content for file, content in contents.items() if file not in spared})
    return {file: content for file, content in files.items() if file not in spared}


def _is_users_own(target: FileSet, file: Path) -> bool:
    return holds_data(file) and not (file.is_file() and target.wrote(file.read_bytes()))


def _all_files(target: FileSet, path: Path) -> list[Path]:
    return [path, *_companion_files(target, path)]


def _companion_files(target: FileSet, path: Path) -> dict[Path, Path]:
    """Each file that is written for a companion, and that companion.

    Where `path` is a link, the companions that lie beside the file that it leads to belong to the model as well.
    """
    files = {}
    for companion, beside_real in zip(target.companions(path), target.companions(real_path(path)), strict=True):
        if beside_real.exists() and real_path(beside_real) != real_path(companion):
            files[beside_real] = companion
        files[companion] = companion
    return files


def _check_spares_source(target: FileSet, path: Path, origin: Path) -> None:
    sources = [origin]
    if origin.suffix == target.suffix:  # it may be an earlier export
        sources += target.companions(origin)
    for source in sources:
        if any(same_file(source, file) for file in _all_files(target, path)):
            raise TsedgeError(f"that would overwrite the source, {source}; choose another -o")
