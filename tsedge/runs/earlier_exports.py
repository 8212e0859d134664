"""Finds the exports of the run in a folder, which must not pass for those of a run that replaces it.

Links, other programs' files and other runs' models are not among them.
"""

from pathlib import Path

from tsedge.errors import TsedgeError
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import TargetSpec
from tsedge.storage import enrolment, export_files
from tsedge.storage.onnx_file import has_card, read_card, step_path

ASIDE_PREFIX = "earlier-"  # of the folders to which they are moved


def earlier_exports(folder: Path, model_id: str | None) -> list[Path]:
    """`model_id` is that of the run. None if it is damaged: then only exports under the usual names are found."""
    return sorted({*_onnx_files(folder, model_id), *_c_files(folder, model_id)})


def _onnx_files(folder: Path, model_id: str | None) -> list[Path]:
    usual = folder / "model.onnx"
    exports = []
    for path in filter(_is_plain_file, folder.glob("*.onnx")):
        content = path.read_bytes()
        if has_card(content) and (path in (usual, step_path(usual)) or _is_export_of(content, model_id)):
            exports += [path, *filter(_is_plain_file, enrolment.files_beside(path))]
    return exports


def _is_export_of(content: bytes, model_id: str | None) -> bool:
    try:
        return read_card(content, "the file").model_id == model_id
    except TsedgeError:
        return False


def _c_files(folder: Path, model_id: str | None) -> list[Path]:
    """Those in the folder itself, and in the folders directly within it."""
    inner = [path for path in folder.glob("*/") if not path.is_symlink() and not path.name.startswith(ASIDE_PREFIX)]
    sources = [source for place in (folder, *inner) for source in place.glob("*.c")]
    if not sources:
        return []
    target: export_files.FileSet = discover().get(TargetSpec, export_files.C_TARGET).load()()

    def is_exported(path: Path) -> bool:
        return _is_plain_file(path) and target.wrote(path.read_bytes())

    exports = []
    staying = []
    for source in filter(is_exported, sources):
        files = list(filter(is_exported, [source, *target.companions(source)]))
        is_usual = source.parent == target.default_output(folder) and source.stem == export_files.DEFAULT_NAME
        if is_usual or (model_id and any(model_id.encode() in file.read_bytes() for file in files)):
            exports += files + list(filter(is_exported, target.shared_files(source)))
        else:
            staying += target.shared_files(source)
    return [path for path in exports if path not in staying]


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
