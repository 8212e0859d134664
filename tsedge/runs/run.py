"""The run folder: JSON and safetensors, never pickle."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import safetensors
import safetensors.numpy
import safetensors.torch
from numpy.typing import ArrayLike

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, exhausted_memory, quoted
from tsedge.fitting.checkpoint import serialise
from tsedge.plugin.method import Method
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ModelSpec, RepresentationSpec
from tsedge.runs.predictor import Predictor
from tsedge.runs.record import RECORD, VALIDATION_WEIGHTS, WEIGHTS, WINDOWS, Record, read_run, record_json
from tsedge.runtime.classes import Classes
from tsedge.runtime.model import check_windows
from tsedge.storage.card import Card
from tsedge.storage.json_fields import UPGRADE


@dataclass
class Run:
    """A trained predictor, with the record of its training."""

    record: Record
    predictor: Predictor
    # `train`: real windows for verification and int8 calibration. `held_out`, `targets`: to check int8 with.
    windows: dict[str, Array]
    validation_model: Predictor | None = None  # without test data: the validation fit, which never saw `held_out`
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
        return self.predictor.outputs(check_windows(windows, self.card))

    def predict_proba(self, windows: ArrayLike) -> Array:
        """Probabilities (batch, classes) for windows (batch, channels, time) in raw sensor units."""
        return self.outputs(windows)["probabilities"]

    def predict(self, windows: ArrayLike) -> list[str | None]:
        return self.classes.name_all(self.outputs(windows))

    def write(self, folder: Path) -> None:
        files = {WEIGHTS: serialise(self.predictor.state_dict()), WINDOWS: safetensors.numpy.save(self.windows)}
        if self.validation_model:
            files[VALIDATION_WEIGHTS] = serialise(self.validation_model.state_dict())
        files[RECORD] = record_json(self.record, files)
        for name, content in files.items():
            (folder / name).write_bytes(content)


def load_run(path: str | PathLike[str]) -> Run:
    """Open a run folder, on the CPU."""
    folder = Path(path)
    record, files = read_run(folder)
    card = record.card

    def restore(method: Method, name: str) -> Predictor:
        _check_settings_known(method, folder / RECORD)
        with _naming_damage(folder / name):
            weights = safetensors.torch.load(files[name])
            return Predictor.restore(method, len(card.channels), card.window, len(card.labels), weights)

    with _naming_damage(folder / WINDOWS):
        windows = safetensors.numpy.load(files[WINDOWS])
    predictor = restore(record.method, WEIGHTS)
    validation_model = restore(record.twin, VALIDATION_WEIGHTS) if record.twin else None
    return Run(record, predictor, windows, validation_model, folder)


@contextmanager
def _naming_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except (safetensors.SafetensorError, RuntimeError) as error:
        if exhausted_memory(error):
            raise
        cause = " ".join(str(error).split())[:300]
        raise TsedgeError(f"{file} is damaged or does not fit the model: {cause}") from None


def _check_settings_known(method: Method, origin: Path) -> None:
    """A setting that the installed plugin lacks comes from a newer release of its package."""
    parts = {
        (ModelSpec.kind, method.model.name): method.model,
        (RepresentationSpec.kind, method.representation.name): method.representation,
    }
    for entry in discover().entries:
        part = parts.get((entry.kind, entry.name))
        if part is None:
            continue
        unknown = part.settings.keys() - {field.name for field in dataclasses.fields(entry.item.settings)}
        if unknown:
            fix = UPGRADE if part.package == "tsedge-kit" else f"upgrade the package {part.package}"
            raise TsedgeError(
                f"{origin} was written by a newer {part.name}: the setting {quoted(min(unknown))} is unknown; {fix}"
            )
