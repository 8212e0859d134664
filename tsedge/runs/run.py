"""A trained model in memory, and its tensors on disk: safetensors, never pickle."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import safetensors
import safetensors.numpy
import safetensors.torch

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, exhausted_memory, one_line
from tsedge.fitting.checkpoint import serialise
from tsedge.plugin.method import Method
from tsedge.runs.predictor import Predictor
from tsedge.runs.record import RECORD, VALIDATION_WEIGHTS, WEIGHTS, WINDOWS, Record, read_run, record_json
from tsedge.runtime.decoders.lookup import decoder_for
from tsedge.runtime.trained import Trained
from tsedge.storage import migrations


class Run(Trained):
    """A trained model, with the record of its training."""

    def __init__(
        self,
        record: Record,
        predictor: Predictor,
        windows: dict[str, Array],
        validation_model: Predictor | None = None,
        path: Path | None = None,
    ) -> None:
        """`windows` has real ones for an export: `train` to check and calibrate on, and `held_out` with their
        `targets` to judge int8 on. Without test data, `held_out` is unseen only by the `validation_model`.
        """
        super().__init__(decoder_for(record.card))
        self.record = record
        self.predictor = predictor
        self.windows = windows
        self.validation_model = validation_model
        self.path = path

    def outputs_of_cut(self, windows: Array, starts: Array) -> dict[str, Array]:
        return self.predictor.outputs(windows, starts)

    def _compute(self, windows: Array) -> dict[str, Array]:
        return self.predictor.outputs(windows)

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

    def restore(method: Method, name: str) -> Predictor:
        with _naming_damage(folder / name):
            weights = migrations.weights(safetensors.torch.load(files[name]), record.format)
            return Predictor.restore(method, record.card, weights)

    with _naming_damage(folder / WINDOWS):
        windows = safetensors.numpy.load(files[WINDOWS])
    predictor = restore(record.method, WEIGHTS)
    validation_model = restore(record.validation_method, VALIDATION_WEIGHTS) if record.validation_method else None
    return Run(record, predictor, windows, validation_model, folder)


@contextmanager
def _naming_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except (safetensors.SafetensorError, RuntimeError) as error:
        if exhausted_memory(error):
            raise
        raise TsedgeError(f"{file} is damaged or does not fit the model: {one_line(error)}") from None
