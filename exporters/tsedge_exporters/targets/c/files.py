"""Where the files of a C export go, and which files it may replace."""

from pathlib import Path

from tsedge.errors import TsedgeError, quoted
from tsedge.exporting import Target
from tsedge.storage import library_file
from tsedge.storage.export_files import DEFAULT_NAME
from tsedge_exporters.targets.c.interface.sources import MARK, check_name

CMAKE_FILE = "CMakeLists.txt"

_FOLDER_IN_RUN = "c"
_FOLDER_ENDING = "_c"  # after the stem of a source that is a file
_FILE_SUFFIXES = (".h", ".cpp", ".ino", ".onnx", library_file.SUFFIX)  # that nobody means as the name of a folder


class CFiles(Target):
    """NAME.c is the main file. Beside it are NAME.h, NAME.so with --build, and one CMakeLists.txt for all names."""

    suffix = ".c"
    has_int8 = True
    has_build = True

    def __init__(self, name: str | None = None) -> None:
        self._given_name = name

    def with_name(self, name: str) -> "CFiles":
        check_name(name)
        return type(self)(name)

    def default_output(self, origin: Path) -> Path:
        """A folder of its own, which can be copied into a project whole."""
        return origin / _FOLDER_IN_RUN if origin.is_dir() else origin.with_name(origin.stem + _FOLDER_ENDING)

    def main_file(self, output: Path) -> Path:
        """`output` is a folder. A C file is taken for the folder and the name in one."""
        if output.suffix == self.suffix and not output.is_dir():
            self._check_names_model(output)
            path = output
        elif output.suffix in _FILE_SUFFIXES and not output.is_dir():
            raise TsedgeError(f"with --c, -o names a folder, not a file such as {output.name}; --name names the files")
        else:
            path = output / f"{self._given_name or DEFAULT_NAME}{self.suffix}"

        nearest = next(parent for parent in path.parents if parent.exists())
        if not nearest.is_dir():
            raise TsedgeError(f"{nearest} is a file, but --c writes into a folder; choose another -o")
        _check_only_spelling(path)
        return path

    def companions(self, path: Path) -> list[Path]:
        return [header_path(path), library_path(path)]

    def shared_files(self, path: Path) -> list[Path]:
        return [cmake_path(path)]

    def wrote(self, content: bytes) -> bool:
        first_line = content.partition(b"\n")[0]
        return MARK.encode() in first_line or library_file.is_library(content)

    def _check_names_model(self, source_file: Path) -> None:
        if self._given_name not in (None, source_file.stem):
            raise TsedgeError(
                f"-o names the file {source_file.name}, but --name is {quoted(self._given_name)}; give -o a folder"
            )
        try:
            check_name(source_file.stem)
        except TsedgeError:
            raise TsedgeError(
                f"-o names the file {source_file.name}, but {quoted(source_file.stem)} cannot be the name of a model "
                "in C; give -o a folder"
            ) from None


def _check_only_spelling(main_file: Path) -> None:
    """Two names that differ only in case would have the same macros, and on some systems the same files."""
    for other in main_file.parent.glob("*.c"):
        if other.name != main_file.name and other.name.lower() == main_file.name.lower():
            raise TsedgeError(f"{other} differs from {main_file.name} only in case; give another --name, or remove it")


def header_path(main_file: Path) -> Path:
    return main_file.with_suffix(".h")


def library_path(main_file: Path) -> Path:
    return main_file.with_suffix(library_file.SUFFIX)


def cmake_path(main_file: Path) -> Path:
    return main_file.with_name(CMAKE_FILE)
