"""The run folder: JSON and safetensors, never pickle."""

import dataclasses
import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy
import safetensors.torch
from numpy.typing import ArrayLike

from tsedge.data.summary import Summary
from tsedge.errors import TsedgeError
from tsedge.evaluation.metrics import Scores
from tsedge.records import from_json
from tsedge.runtime.card import Card, versioned
from tsedge.runtime.enrolment import extend
from tsedge.runtime.model import check_windows, name_all
from tsedge.runtime.stream import Classes
from tsedge.samples import Array
from tsedge.training.checkpoint import serialise
from tsedge.training.classifier import Classifier
from tsedge.training.config import FORMAT, RECORD, Config
from tsedge.training.method import Method


@dataclass(frozen=True)
class Split:
    by: str
    held_out: tuple[tuple[str, ...], ...]  # the groups or recordings of each fold


@dataclass(frozen=True)
class Record:
    """run.json"""

    format: int
    config: Config
    method: Method
    card: Card
    data: Summary
    split: Split | None
    validation: Scores | None
    test: Scores | None
    curves: dict[str, tuple[float, ...]]
    seconds: float
    versions: dict[str, str]


@dataclass
class Run:
    """A trained classifier, with the record of its training."""

    record: Record
    classifier: Classifier
    # `train`: real windows for verification and int8 calibration. `test`, `test_targets`: windows it never saw.
    windows: dict[str, Array]
    path: Path | None = None

    @property
    def card(self) -> Card:
        return self.record.card

    @property
    def labels(self) -> list[str]:
        return list(self.card.labels)

    @property
    def classes(self) -> Classes:
        return Classes(*extend(self.card, {}), self.card.unknown_distance)

    def outputs(self, windows: ArrayLike) -> dict[str, Array]:
        return self.classifier.outputs(check_windows(windows, self.card))

    def predict_proba(self, windows: ArrayLike) -> Array:
        """Probabilities (batch, classes) for windows (batch, channels, time) in raw sensor units."""
        return self.outputs(windows)["probabilities"]

    def predict(self, windows: ArrayLike) -> list[str | None]:
        return name_all(self.classes, self.outputs(windows))

    def write(self, folder: Path) -> None:
        record = json.dumps(dataclasses.asdict(self.record), indent=1, ensure_ascii=False, allow_nan=False)
        (folder / RECORD).write_text(record, encoding="utf-8")
        (folder / "weights.safetensors").write_bytes(serialise(self.classifier.state_dict()))
        (folder / "windows.safetensors").write_bytes(safetensors.numpy.save(self.windows))


def read_record(folder: Path) -> Record:
    if not (folder / RECORD).is_file():
        raise TsedgeError(f"{folder} is no run folder: it has no {RECORD}" if folder.exists() else f"{folder}: no such run folder")
    fields: Any = versioned((folder / RECORD).read_bytes(), folder / RECORD, FORMAT)
    try:
        return from_json(Record, fields)
    except (TypeError, ValueError) as error:
        raise TsedgeError(f"{folder / RECORD} is damaged: {error}") from None


def load_run(path: str | PathLike[str]) -> Run:
    """Open a run folder, on the CPU."""
    folder = Path(path)
    record = read_record(folder)
    card, file = record.card, folder / "windows.safetensors"
    try:
        windows = safetensors.numpy.load(file.read_bytes())
        file = folder / "weights.safetensors"
        weights = safetensors.torch.load(file.read_bytes())
        classifier = Classifier.restore(record.method, len(card.channels), card.window, len(card.labels), weights)
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise TsedgeError(f"{file} is damaged or does not fit the model: {' '.join(str(error).split())[:300]}") from None
    return Run(record, classifier, windows, folder)
