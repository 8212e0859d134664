"""The model card: the JSON in an exported file that says how to use it."""

import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any, Literal

from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.faults import Fault
from tsedge.signal.scale import Scale
from tsedge.storage import migrations
from tsedge.storage.json_fields import from_stored, plain, stored_fields

KEY = "tsedge"  # in the file's metadata
FORMAT = 3

_HOPS_PER_WINDOW = 8  # by default

# Of events whose settings are not tuned.
_USUAL_ENTER = 0.6
_USUAL_LEAVE = 0.4
_USUAL_DURATION = 0.25  # windows: the time constant of the smoothing, and the shortest event

OWN_PACKAGE = "tsedge-kit"
CLASSIFICATION = "classification"
EMBEDDING_TASK = "embedding"


@dataclass(frozen=True)
class State:
    """One state tensor of a step file: float32 (batch, *shape), zeros at the start."""

    input: str
    output: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class EventSettings:
    """Durations count samples at the model's rate, so they hold at any hop."""

    smoothing: float = 0.0  # the time constant of an exponential mean of the probabilities
    enter: float = 0.5  # the smoothed probability at which an event begins
    leave: float = 0.5  # the smoothed probability below which an event ends
    min_duration: float = 0.0
    background: str | None = None  # the class that is no event

    @staticmethod
    def usual(window: int, background: str | None) -> "EventSettings":
        """For a model without held-out events to tune on."""
        duration = _USUAL_DURATION * window
        return EventSettings(
            smoothing=duration, enter=_USUAL_ENTER, leave=_USUAL_LEAVE, min_duration=duration, background=background
        )


@dataclass(frozen=True)
class Card:
    labels: tuple[str, ...]  # empty in a task without any
    channels: tuple[str, ...]
    window: int
    hop: int
    sample_rate: float | None = None
    model: str = ""
    model_id: str = ""
    format: int = FORMAT
    kind: Literal["window", "step"] = "window"
    state: tuple[State, ...] = ()

    # What the outputs mean.
    task: str = CLASSIFICATION
    task_package: str = OWN_PACKAGE  # what to install for the task's decoder
    task_settings: dict[str, Any] = field(default_factory=dict)
    task_data: dict[str, Any] = field(default_factory=dict)  # JSON values that the task has chosen, for its decoder
    value_names: tuple[str, ...] = ()  # of the numbers in a decision, in a task that has any
    events: EventSettings = field(default_factory=EventSettings)
    prototypes: tuple[tuple[float, ...], ...] = ()  # the default of an embedder's input `prototypes`
    rejection_radii: tuple[float, ...] = ()  # input farther than this from the nearest prototype is unknown
    faults: tuple[Fault, ...] = ()  # what each value of the graph's output `faults` stands for

    # What the training data was like.
    reading: ReadOptions = field(default_factory=ReadOptions)
    columns: int | None = None  # the width of the table, where it had no header
    time_scale: float | None = None  # seconds per tick of its timestamps
    whole_series: bool = False  # trained on whole series, not on windows cut from recordings
    scale: Scale | None = None

    def __post_init__(self) -> None:
        if min(self.window, self.hop, len(self.channels)) < 1:
            raise TsedgeError("window, hop and channels must each be at least 1")

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.channels, self.sample_rate, self.columns, self.time_scale, self.reading.time_unit)

    @property
    def lead_in(self) -> int:
        """The samples to put before a stream's first, so that a step ends where the first window does."""
        return -self.window % self.hop

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), ensure_ascii=False, default=plain)


def default_hop(window: int) -> int:
    return max(1, window // _HOPS_PER_WINDOW)


def parse_card(metadata: dict[str, str], origin: object) -> Card:
    if KEY not in metadata:
        raise TsedgeError(f"{origin} has no tsedge model card; add one with: tsedge export --onnx {origin} -o OUT.onnx")
    described = f"the model card of {origin}"
    fields = stored_fields(metadata[KEY], described, FORMAT)
    return from_stored(Card, migrations.card_fields(fields), described)
