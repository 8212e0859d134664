"""The run folder: JSON and safetensors, never pickle."""

import dataclasses
import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import safetensors
import safetensors.numpy
import safetensors.torch
from numpy.typing import ArrayLike

from tsedge.errors import TsedgeError
from tsedge.runtime.card import Card
from tsedge.runtime.classes import Classes
from tsedge.runtime.model import check_windows
from tsedge.samples import Array
from tsedge.training.checkpoint import serialise
from tsedge.training.classifier import Classifier
from tsedge.training.record import RECORD, Record, read_record


@dataclass
class Run:
    """A trained classifier, with the record of its training."""

    record: Record
    classifier: Classifier
    # `train`: real windows for verification and int8 calibration. `held_out`, `targets`: to check int8 with.
    windows: dict[str, Array]
    twin: Classifier | None = None  # without test data: the validation fit, which never saw `held_out`
    path: Path | None = None

    @property
    def card(self) -> Card:
        return self.record.card

    @property
    def labels(self) -> list[str]:
        return list(self.card.labels)

    @property
    def classes(self) -> Classes:
        return Classes(self.card)

    def outputs(self, windows: ArrayLike) -> dict[str, Array]:
        return self.classifier.outputs(check_windows(windows, self.card))

    def predict_proba(self, windows: ArrayLike) -> Array:
        """Probabilities (batch, classes) for windows (batch, channels, time) in raw sensor units."""
        return self.outputs(windows)["probabilities"]

    def predict(self, windows: ArrayLike) -> list[str | None]:
        return self.classes.name_all(self.outputs(windows))

    def write(self, folder: Path) -> None:
        record = json.dumps(dataclasses.asdict(self.record), indent=1, ensure_ascii=False, allow_nan=False)
        (folder / RECORD).write_text(record, encoding="utf-8")
        (folder / "weights.safetensors").write_bytes(serialise(self.classifier.state_dict()))
        if self.twin:
            (folder / "validation.safetensors").write_bytes(serialise(self.twin.state_dict()))
        (folder / "windows.safetensors").write_bytes(safetensors.numpy.save(self.windows))


def load_run(path: str | PathLike[str]) -> Run:
    """Open a run folder, on the CPU."""
    folder = Path(path)
    record = read_record(folder)
    card, file = record.card, folder / "windows.safetensors"
    try:
        windows = safetensors.numpy.load(file.read_bytes())
        classifiers = []
        for file, method in {
            folder / "weights.safetensors": record.method,
            folder / "validation.safetensors": record.twin,
        }.items():
            if method:
                weights = safetensors.torch.load(file.read_bytes())
                classifiers.append(
                    Classifier.restore(method, len(card.channels), card.window, len(card.labels), weights)
                )
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise TsedgeError(
            f"{file} is damaged or does not fit the model: {' '.join(str(error).split())[:300]}"
        ) from None
    return Run(record, classifiers[0], windows, classifiers[1] if record.twin else None, folder)
