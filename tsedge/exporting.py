"""`tsedge.export`, and what passes between it, the importers and the targets.

An importer, chosen by the source, makes an `Imported`. A target, chosen by name, makes files from that.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from tsedge.arrays import Array
from tsedge.data.dataset import Data
from tsedge.data.lengths import Length, Lengths, in_samples
from tsedge.data.needs import ModelNeeds
from tsedge.data.stages import load_for_scoring
from tsedge.data.windows import cut
from tsedge.errors import TsedgeError
from tsedge.options import ReadKeywords, merged, over_stored
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ImporterSpec, TargetSpec
from tsedge.read_options import ReadOptions
from tsedge.runs.record import RECORD, read_record_alone
from tsedge.runtime.bench import shown_microseconds
from tsedge.runtime.decoders.base import Decoder
from tsedge.runtime.decoders.lookup import decoder_for
from tsedge.storage import enrolment, export_files, library_file
from tsedge.storage.card import FORMAT, Card
from tsedge.storage.export_files import C_TARGET, DEFAULT_NAME, ONNX_TARGET
from tsedge.storage.files import same_file
from tsedge.tasks.base import Task
from tsedge.tasks.lookup import task_of

if TYPE_CHECKING:
    import onnx
    from typing_extensions import Unpack

    from tsedge.runs.run import Run

BYTES_PER_KB = 1000

_HELD_OUT_OVERLAP = 4  # windows of --data that hold each sample
_MAX_HELD_OUT_STEPS = 1 << 19  # time steps in all windows of --data that are used


@dataclass(frozen=True)
class ExportOptions:
    hop: Length | None = None
    int8: bool = False
    max_loss: float = 1.0  # points of the task's score that int8 may cost
    data: Data | None = None  # held-out, labelled data: to check on, and to measure what int8 costs
    reading: ReadOptions = field(default_factory=ReadOptions)

    # For a target that writes source code.
    name: str = DEFAULT_NAME  # of its files, and the prefix of the names in them
    build: bool = False  # whether to compile a library for this machine as well

    # For a model from elsewhere, where its file does not say.
    labels: tuple[str, ...] = ()
    channel_names: tuple[str, ...] = ()
    time_axis: int | None = None
    window: int | None = None
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    outputs: Literal["logits", "probabilities"] | None = None

    def check_for_own_model(self) -> None:
        """Refuse the options that do not apply to a model that tsedge has trained or exported."""
        if any((self.labels, self.channel_names, self.time_axis, self.window, self.mean, self.std, self.outputs)):
            raise TsedgeError(
                "this model knows its labels, channels, window and scaling; those options are for other models"
            )


class ExportKeywords(ReadKeywords, total=False):
    """For `ExportOptions`."""

    hop: Length | None
    int8: bool
    max_loss: float
    data: Data | None
    name: str
    build: bool
    labels: Sequence[str | int]
    channel_names: Sequence[str]
    time_axis: int | None
    window: int | None
    mean: float | Sequence[float]
    std: float | Sequence[float]
    outputs: Literal["logits", "probabilities"] | None


@dataclass(frozen=True)
class Job:
    """One export, as the user asked for it."""

    source: "Path | Run"
    output: Path  # the target's main file
    options: ExportOptions

    @property
    def file(self) -> Path:
        """The source, for an importer that takes files."""
        assert isinstance(self.source, Path)
        return self.source


@dataclass(frozen=True)
class HeldOut:
    """Windows with their targets, to measure int8 on."""

    windows: Array
    targets: Array
    # If the model was fitted on these windows: makes the graph of the validation fit, which was not.
    validation_graph: Callable[[], "onnx.ModelProto"] | None = None


@dataclass(frozen=True)
class Imported:
    """A model as one windowed graph, and what that graph must equal."""

    graph: "onnx.ModelProto"  # from `window` to the outputs of the card's task, with the task's `check_outputs`
    reference: Callable[[Array], dict[str, Array]]  # from windows to those outputs, as the original model gives them
    card: Card
    windows: Array  # to check on, and to calibrate int8 on
    windows_are_real: bool = True  # or else noise, which real windows from --data replace
    held_out: HeldOut | None = None
    takes_labels: bool = False  # whether --labels names its classes, as for a model from elsewhere

    @cached_property
    def task(self) -> Task:
        return task_of(self.card)


@dataclass(frozen=True)
class Measured:
    """A file that was checked and timed."""

    path: Path
    content: bytes = field(repr=False)
    checked_against: str  # for the message, such as "the original model"
    compared: str  # the output that `difference` is about, such as "probabilities"
    difference: float  # the largest that the check found
    decision_us: float  # median, through `Stream.push` on one thread

    def summary(self) -> str:
        return (
            f"{shown_microseconds(self.decision_us)} per decision; "
            f"its {self.compared} match those of {self.checked_against} to within {self.difference:.1e}"
        )


@dataclass(frozen=True)
class Footprint:
    """What a model takes of a microcontroller."""

    flash_bytes: int  # an estimate, without the C library
    ram_bytes: int  # for one stream, with the stack
    multiply_adds: int  # for each decision

    @property
    def flash_kb(self) -> float:
        return self.flash_bytes / BYTES_PER_KB

    @property
    def ram_kb(self) -> float:
        return self.ram_bytes / BYTES_PER_KB

    def summary(self) -> str:
        return f"{self.flash_kb:,.1f} kB of flash and {self.ram_kb:,.1f} kB of RAM"

    def lines(self, card: Card) -> list[str]:
        work = f"{self.multiply_adds:,} per decision"
        if card.sample_rate:
            per_second = self.multiply_adds * card.sample_rate / card.hop
            work = f"{per_second:,.0f} per second at {card.sample_rate:,g} Hz, {work}"
        return [
            f"flash: about {self.flash_kb:,.1f} kB, without the C library",
            f"RAM: {self.ram_kb:,.1f} kB for one stream, with the stack",
            f"multiply-adds: {work}",
        ]


@dataclass(frozen=True)
class Exported:
    """What a target has made."""

    path: Path  # of the main file
    card: Card
    files: Mapping[Path, bytes] = field(repr=False)
    notes: tuple[str, ...] = ()
    measured: Mapping[str, Measured] = field(default_factory=dict)  # by the kind of file
    footprint: Footprint | None = None  # of a target for microcontrollers

    @property
    def windowed(self) -> Measured:
        """The ONNX file that takes whole windows."""
        if "windowed" not in self.measured:
            raise AttributeError("this target writes no windowed ONNX file; see `files`")
        return self.measured["windowed"]

    @property
    def step(self) -> Measured | None:
        """The ONNX file that takes a hop at a time, where any of the model can be streamed."""
        return self.measured.get("step")

    def lines(self) -> list[str]:
        summaries = {file.path: file.summary() for file in self.measured.values()}
        lines = []
        for path, content in self.files.items():
            line = f"wrote {path}: {len(content) / BYTES_PER_KB:,.0f} kB"
            lines.append(f"{line}, {summaries[path]}" if path in summaries else line)
        if self.footprint:
            lines += self.footprint.lines(self.card)
        return [*lines, *self.notes]


class Target(export_files.FileSet):
    """Set `suffix`, and implement `wrote` and `build`. A target returns its files, and never writes them."""

    has_int8: ClassVar[bool] = False
    has_build: ClassVar[bool] = False

    def with_name(self, name: str) -> "Target":
        """This target with its files named by --name, if it takes that. The main file's stem must be the name."""
        raise TsedgeError("only the C target takes --name; name the file with -o")

    def footprint(self, model: Imported) -> Footprint:
        """What `build` would find for the model in float32, but quickly: nothing is compiled or checked."""
        raise TsedgeError(f"the target {type(self).__name__} does not tell the flash and RAM that a model takes")

    @abstractmethod
    def build(self, model: Imported, job: Job) -> Exported:
        """`model.card` has the hop that was asked for. With --int8, `model.held_out` is given."""


def export(
    source: "str | PathLike[str] | Run",
    output: str | PathLike[str] | None = None,
    *,
    target: str = ONNX_TARGET,
    **options: "Unpack[ExportKeywords]",
) -> Exported:
    """Write the files of a target: by default model.onnx and, where the model can be streamed, model.stream.onnx.

    `source` is a run, a run folder, a .keras file, an .onnx file, or what a plugin's importer takes.
    With `target="c"`, `output` is a folder.
    """
    chosen = merged(ExportOptions(), options)
    Lengths(hop=chosen.hop).check()
    if isinstance(source, str | PathLike):
        source = Path(source)
        if not source.exists():
            raise TsedgeError(f"{source}: no such file or run folder")
    origin = source if isinstance(source, Path) else source.path
    is_run = not isinstance(source, Path) or source.is_dir()

    importer = _importer_for(origin, is_run)
    maker = _target_named(target)
    if chosen.int8 and not maker.has_int8:
        raise TsedgeError(f"the target {target} has no int8; export without --int8")
    if chosen.build and not maker.has_build:
        raise TsedgeError(f"the target {target} has nothing to compile; export without --build, or with --c")
    if options.get("name") is not None:
        maker = maker.with_name(chosen.name)
    path = export_files.choose_path(maker, output, origin)
    export_files.check_replaceable(maker, path)

    if is_run and isinstance(source, Path):
        from tsedge.runs.run import load_run

        source = load_run(source)
    job = Job(source, path, replace(chosen, name=path.stem))
    model = _with_options(importer.load()(job), chosen)
    exported = maker.build(model, job)
    written = export_files.write(maker, path, exported.files, partial(_check_run_is_current, origin, exported.card))
    return replace(exported, files=written)


def footprint_of(run: "Run") -> Footprint:
    """That of the run's C export in float32. Nothing is compiled or written."""
    model, _ = _import_with_defaults(run)
    return _target_named(C_TARGET).footprint(model)


def trial_export(run: "Run", with_footprint: bool) -> Exported:
    """The run's ONNX files, which are not written, and the footprint of its C export from the same graph."""
    model, job = _import_with_defaults(run)
    footprint = _target_named(C_TARGET).footprint(model) if with_footprint else None
    return replace(_target_named(ONNX_TARGET).build(model, job), footprint=footprint)


def decoder_of(model: Imported, job: Job) -> Decoder:
    """For a target whose files decide by themselves. It has the classes that were enrolled for an exported source."""
    decoder = decoder_for(model.card)
    if isinstance(job.source, Path):
        enrolment.warn_of_others(job.source, model.card)
        return decoder.with_enrolment(job.source)
    if job.source.path:
        enrolment.warn_of_run_folder(job.source.path)
    return decoder


def enrolment_of(model: Imported, job: Job) -> str:
    """The same classes as the text of an enrolment file, for a library to hold. Empty where there are none."""
    if not isinstance(job.source, Path) or not model.card.prototypes:
        return ""
    enrolled = enrolment.read(job.source, model.card)
    return enrolment.to_json(enrolled, model.card) if enrolled else ""


def check_replaceable(folder: Path, target: str = ONNX_TARGET) -> None:
    """Refuse if a run in `folder`, exported without -o, would replace anything but an earlier export."""
    maker = _target_named(target)
    export_files.check_replaceable(maker, export_files.choose_path(maker, None, folder))


def _import_with_defaults(run: "Run") -> tuple[Imported, Job]:
    job = Job(run, Path(f"{DEFAULT_NAME}.onnx"), ExportOptions())
    return _importer_for(None, is_run=True).load()(job), job


def _check_run_is_current(origin: Path | None, card: Card, folder: Path) -> None:
    """An export into its own run folder must not pass for that of a run which has taken its place meanwhile."""
    if origin is None or not (origin / RECORD).exists():
        return
    is_into_own_run = same_file(folder, origin) or same_file(folder.parent, origin)
    if is_into_own_run and read_record_alone(origin).card.model_id != card.model_id:
        raise TsedgeError(
            f"another training has replaced the run in {origin}; export that, or give an -o outside the folder"
        )


def _target_named(name: str) -> Target:
    target: Target = discover().get(TargetSpec, name).load()()
    return target


def _importer_for(origin: Path | None, is_run: bool) -> ImporterSpec:
    registry = discover()
    entries = registry.of_kind(ImporterSpec.kind)
    if is_run or origin is None:
        kind_of_source = "runs"
        claims = [entry for entry in entries if entry.item.runs]
    else:
        suffix = origin.suffix.lower()
        kind_of_source = f"{suffix} files"
        claims = [entry for entry in entries if suffix in map(str.lower, entry.item.suffixes)]

    if not claims and origin and origin.suffix == library_file.SUFFIX:
        raise TsedgeError(f"{origin} is compiled for its hop and its machine; export its run, or its model.onnx")
    if not claims:
        known = ", ".join(suffix for entry in entries for suffix in entry.item.suffixes)
        raise registry.not_found(f"cannot export {origin}: give a run folder, or a file that ends in {known}")
    if len(claims) > 1:
        importers = " and ".join(f"{entry.name}, from {entry.plugin}," for entry in claims)
        raise TsedgeError(f"the importers {importers} both take {kind_of_source}; uninstall one of these plugins")
    importer: ImporterSpec = claims[0].item
    return importer


def _with_options(model: Imported, options: ExportOptions) -> Imported:
    """With the hop and the data that were given, and the card in today's format."""
    card = replace(model.card, format=FORMAT)
    if options.hop is not None:
        card = replace(card, hop=in_samples("hop", options.hop, card.sample_rate))
    model = replace(model, card=card)

    if options.data is not None:
        held_out = _read_held_out(options.data, options.reading, model)
        if model.windows_are_real:
            model = replace(model, held_out=held_out)
        else:  # one half calibrates, and the other measures
            measuring_half = HeldOut(held_out.windows[1::2], held_out.targets[1::2])
            model = replace(model, windows=held_out.windows[::2], windows_are_real=True, held_out=measuring_half)

    if options.int8 and model.held_out is None:
        raise TsedgeError("--int8 needs labelled, held-out data to measure what it costs; give --data")
    if options.int8 and model.held_out and not len(model.held_out.targets):
        raise TsedgeError("--int8 needs at least two windows, one to calibrate on and one to measure; give more --data")
    return model


def _read_held_out(data: Data, reading: ReadOptions, model: Imported) -> HeldOut:
    card = model.card
    needs = ModelNeeds.of(card, card.labels)
    corpus = load_for_scoring(data, over_stored(reading, card.reading), needs, labelled=model.task.needs_labels)
    windows = cut(corpus, card.window, max(1, card.window // _HELD_OUT_OVERLAP))
    windows = windows[:: math.ceil(len(windows) * card.window / _MAX_HELD_OUT_STEPS)]
    try:
        model.task.check_scored_data(windows, card.labels)
    except TsedgeError as error:
        classes_lack_names = model.takes_labels and card.labels[:2] == ("0", "1")
        if classes_lack_names:
            raise TsedgeError(f"{error}; name the model's classes with --labels") from None
        raise
    return HeldOut(windows.values(), model.task.targets(windows))
