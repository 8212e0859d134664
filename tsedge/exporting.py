"""`tsedge.export`: finds the exporter for a source, and writes what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tsedge.data.dataset import Data
from tsedge.data.windows import Length, check_lengths
from tsedge.errors import TsedgeError, unknown
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ExporterSpec
from tsedge.read_options import ReadOptions
from tsedge.runtime.model import step_path
from tsedge.storage.card import Card
from tsedge.storage.files import holds_data, is_stream, real_path, replace_files, same_file
from tsedge.storage.locks import taking_turns
from tsedge.storage.onnx_file import has_card

if TYPE_CHECKING:
    from tsedge.runs.run import Run


@dataclass(frozen=True)
class Job:
    source: "Path | Run"
    hop: Length | None = None
    int8: bool = False
    data: Data | None = None  # held-out, labelled data: to verify with, and to measure what int8 costs
    reading: ReadOptions = field(default_factory=ReadOptions)
    max_loss: float = 1.0  # points of accuracy that int8 may cost
    # For a model from elsewhere, where its file does not say:
    labels: Sequence[str] = ()
    channel_names: Sequence[str] = ()
    time_axis: int | None = None
    window: int | None = None
    mean: Sequence[float] = ()
    std: Sequence[float] = ()
    outputs: Literal["logits", "probabilities"] | None = None

    def check_own(self) -> None:
        """For a model that tsedge has trained or exported."""
        if any((self.labels, self.channel_names, self.time_axis, self.window, self.mean, self.std, self.outputs)):
            raise TsedgeError(
                "this model knows its labels, channels, window and scaling; those options are for other models"
            )


@dataclass(frozen=True)
class Measured:
    """One file that was checked and timed."""

    content: bytes = field(repr=False)
    difference: float  # the largest in a probability: windowed from the trained model, step from windowed
    decision_us: float  # median, through `Stream.push` on one thread

    def line(self, path: Path, checked_against: str) -> str:
        return (
            f"wrote {path}: {len(self.content) / 1000:,.0f} kB, {self.decision_us:,.0f} µs per decision; "
            f"its probabilities match those of {checked_against} to within {self.difference:.1e}"
        )


@dataclass(frozen=True)
class Exported:
    card: Card
    windowed: Measured
    step: Measured | None
    notes: tuple[str, ...]
    path: Path | None = None

    def lines(self) -> list[str]:
        assert self.path is not None
        lines = [self.windowed.line(self.path, checked_against="the original model")]
        if self.step:
            lines.append(self.step.line(step_path(self.path), checked_against=self.path.name))
        return [*lines, *self.notes]


def export(source: "str | PathLike[str] | Run", output: str | PathLike[str] | None = None, **options: Any) -> Exported:
    """Write model.onnx and, where the model can be streamed, model.stream.onnx beside it.

    `source` is a run, a run folder, a .keras file or an .onnx file. `options` are fields of `Job` and `ReadOptions`.
    """
    reading = ReadOptions.take(options)
    for name in options.keys() - (allowed := vars(Job(Path())).keys() - {"source", "reading"}):
        raise unknown("option", name, sorted(allowed | vars(reading).keys()))
    job = Job(Path(source) if isinstance(source, str | PathLike) else source, reading=reading, **options)
    check_lengths(hop=job.hop)
    origin = job.source if isinstance(job.source, Path) else job.source.path
    if isinstance(job.source, Path) and not job.source.exists():
        raise TsedgeError(f"{job.source}: no such file or run folder")
    suffix = origin.suffix.lower() if origin and origin.is_file() else ""
    path = _target(origin, suffix, output)
    registry = discover()
    fitting = [spec for spec in registry.all(ExporterSpec) if suffix in spec.suffixes]
    if not fitting or (origin and origin.is_file() and not suffix):
        known = ", ".join(name for spec in registry.all(ExporterSpec) for name in spec.suffixes if name)
        raise TsedgeError(f"cannot export {origin}: give a run folder, or a file that ends in {known}")
    check_replaceable(path)
    result: Exported = fitting[0].load()(job)
    _write_pair(path, result, origin if not suffix else None)
    return Exported(result.card, result.windowed, result.step, result.notes, path)


def check_replaceable(path: Path) -> None:
    """Refuse an export to `path` that would replace anything but an earlier export."""
    for file in (path, *_step_files(path)):
        if holds_data(file) and not (file.is_file() and has_card(file.read_bytes())):
            raise TsedgeError(
                f"that would overwrite {file}, which tsedge did not export, or which is too damaged to tell; "
                "choose another -o, or remove it"
            )
    if same_file(path, step_path(path)):
        raise TsedgeError(f"{path} and {step_path(path)} are one file, but export writes two; choose another -o")


def _step_files(path: Path) -> list[Path]:
    """Where `path` is a link, a step file beside its target belongs to the model as well."""
    beside_target = step_path(real_path(path))
    if beside_target.exists() and real_path(beside_target) != real_path(step_path(path)):
        return [beside_target, step_path(path)]
    return [step_path(path)]


def _write_pair(path: Path, result: Exported, run_folder: Path | None) -> None:
    folder = path.parent if is_stream(path) else real_path(path).parent
    with taking_turns(folder):
        check_replaceable(path)  # again, since something may have appeared there meanwhile
        if run_folder and same_file(folder, run_folder):
            _check_run_is_current(run_folder, result.card)
        # The step file goes first, or goes away, so that a new model never meets a stale one.
        contents = dict.fromkeys(_step_files(path), result.step.content if result.step else None)
        replace_files({**contents, path: result.windowed.content})


def _check_run_is_current(folder: Path, card: Card) -> None:
    from tsedge.runs.record import RECORD, read_record_alone

    if (folder / RECORD).exists() and read_record_alone(folder).card.model_id != card.model_id:
        raise TsedgeError(
            f"another training has replaced the run in {folder}; export that, or give an -o outside the folder"
        )


def _target(origin: Path | None, suffix: str, output: str | PathLike[str] | None) -> Path:
    if output is not None:
        path = Path(output) / "model.onnx" if Path(output).is_dir() else Path(output)
    elif origin and not suffix:
        path = origin / "model.onnx"
    elif origin and not origin.with_suffix(".onnx").exists():
        path = origin.with_suffix(".onnx")
    else:
        raise TsedgeError("say with -o where to write the model")
    if path.suffix != ".onnx" or path.name.endswith(".stream.onnx"):
        raise TsedgeError(
            f"-o names the windowed file, as in model.onnx, not {path.name}; the step file goes beside it"
        )
    if origin:
        _check_spares_source(path, origin)
    return path


def _check_spares_source(path: Path, origin: Path) -> None:
    sources = [origin, step_path(origin)] if origin.suffix == ".onnx" else [origin]
    for source in sources:
        if any(same_file(source, file) for file in (path, *_step_files(path))):
            raise TsedgeError(f"that would overwrite the source, {source}; choose another -o")
