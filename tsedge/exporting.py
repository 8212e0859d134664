"""`tsedge.export`: finds the exporter for a source, and writes what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tsedge.data.dataset import Data
from tsedge.data.windows import Length, check_lengths
from tsedge.errors import TsedgeError, unknown
from tsedge.files import replace_files
from tsedge.registry import discover
from tsedge.runtime.card import Card
from tsedge.runtime.model import step_path
from tsedge.samples.reading import Reading
from tsedge.specs import ExporterSpec

if TYPE_CHECKING:
    from tsedge.training.run import Run


@dataclass(frozen=True)
class Job:
    source: "Path | Run"
    hop: Length | None = None
    int8: bool = False
    data: Data | None = None  # held-out, labelled data: to verify with, and to measure what int8 costs
    reading: Reading = field(default_factory=Reading)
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


@dataclass(frozen=True)
class Exported:
    card: Card
    windowed: Measured
    step: Measured | None
    notes: tuple[str, ...]
    path: Path | None = None

    def lines(self) -> list[str]:
        assert self.path is not None
        files = [(self.path, self.windowed), (step_path(self.path), self.step)]
        return [
            f"wrote {path}: {len(file.content) / 1000:,.0f} kB, largest difference {file.difference:.1e}, "
            f"{file.decision_us:,.0f} µs per decision"
            for path, file in files
            if file
        ] + list(self.notes)


def export(source: "str | PathLike[str] | Run", output: str | PathLike[str] | None = None, **options: Any) -> Exported:
    """Write model.onnx and, where the model can be streamed, model.stream.onnx beside it.

    `source` is a run, a run folder, a .keras file or an .onnx file. `options` are the fields of `Job` and `Reading`.
    """
    reading = Reading.take(options)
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
    result: Exported = fitting[0].load()(job)
    # The step file goes first, or goes away, so that a new model never meets a stale one.
    replace_files({step_path(path): result.step.content if result.step else None, path: result.windowed.content})
    return Exported(result.card, result.windowed, result.step, result.notes, path)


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
    if origin and origin.resolve() in (path.resolve(), step_path(path).resolve()):
        raise TsedgeError(f"that would overwrite the source, {origin}; choose another -o")
    return path
