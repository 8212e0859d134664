"""The model card: the JSON in an exported file that says how to use it."""

import dataclasses
import json
from dataclasses import dataclass, field
from typing import Literal

from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.faults import Fault
from tsedge.signal.scale import Scale
from tsedge.storage.json_fields import from_stored, stored_fields

KEY = "tsedge"
FORMAT = 2


@dataclass(frozen=True)
class State:
    """One state tensor of a step file: float32 (batch, *shape), zeros at the start."""

    input: str
    output: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class EventSettings:
    """Durations count samples at the model's rate, so they hold at any hop."""

    smoothing: float = 0.0
    enter: float = 0.5
    leave: float = 0.5
    min_duration: float = 0.0
    background: str | None = None  # the class that is no event

    @staticmethod
    def usual(window: int, background: str | None) -> "EventSettings":
        """For a model without held-out events to tune on."""
        return EventSettings(window / 4, 0.6, 0.4, window / 4, background)


@dataclass(frozen=True)
class Card:
    labels: tuple[str, ...]
    channels: tuple[str, ...]
    window: int
    hop: int
    sample_rate: float | None = None
    model: str = ""
    model_id: str = ""
    format: int = FORMAT
    kind: Literal["window", "step"] = "window"
    state: tuple[State, ...] = ()
    events: EventSettings = field(default_factory=EventSettings)
    prototypes: tuple[tuple[float, ...], ...] = ()  # the default of the graph's `prototypes` input
    reaches: tuple[float, ...] = ()  # farther than its reach from the nearest prototype is unknown
    reading: ReadOptions = field(default_factory=ReadOptions)
    columns: int | None = None  # see Inputs
    time_scale: float | None = None  # see Inputs
    whole_series: bool = False  # trained on whole series, not on windows cut from recordings
    scale: Scale | None = None
    faults: tuple[Fault, ...] = ()  # what each value of the graph's output `faults` stands for

    def __post_init__(self) -> None:
        if min(self.window, self.hop, len(self.labels), len(self.channels)) < 1:
            raise TsedgeError("window, hop, labels and channels must each be at least 1")

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.channels, self.sample_rate, self.columns, self.time_scale, self.reading.time_unit)

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), ensure_ascii=False)


def parse_card(metadata: dict[str, str], origin: object) -> Card:
    if KEY not in metadata:
        raise TsedgeError(f"{origin} has no tsedge model card; add one with: tsedge export --onnx {origin} -o OUT.onnx")
    described = f"the model card of {origin}"
    return from_stored(Card, stored_fields(metadata[KEY], described, FORMAT), described)
