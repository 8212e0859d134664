"""The steps of `check_model`."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.exporting import Exported, export
from tsedge.plugin import settings as plugin_settings
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ModelSpec
from tsedge.runs.run import Run, load_run
from tsedge.runtime.model import ExportedModel, load
from tsedge.testing.assertions import require
from tsedge.training.api import train

Cases = tuple[Array, Array]  # X and y

EPOCHS = 2
HOP = 4
STREAMED_CASES = 4  # which are laid end to end
CHUNKS = 23  # in which they are pushed, so that chunks end anywhere in a hop
TOLERANCE = 1e-4  # of a probability
RARE_TOLERANCE = 1e-2  # where rounding flips a hard step in the model


class ModelCheck:
    def __init__(self, model: str, representation: str | None, settings: Mapping[str, Any]) -> None:
        self._model = model
        self._representation = representation
        self._settings = dict(settings)
        if "epochs" in plugin_settings.names(discover().get(ModelSpec, model).settings):
            self._settings.setdefault("epochs", EPOCHS)

    def awkward_labels(self, cases: Cases) -> None:
        wanted = [str(label) for label in np.unique(cases[1])]
        require(self._train(cases).labels == wanted, "labels such as -1 and 1, or a class of one, are lost")

    def short_series(self, cases: Cases) -> None:
        try:
            self._train(cases)
        except TsedgeError as error:
            steps = cases[0].shape[2]
            fault = f"a series of {steps} steps must work, or the error must name the length needed: {error}"
            require("at least" in str(error), fault)

    def whole_path(self, cases: Cases, with_export: bool) -> Exported | None:
        x, y = cases
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "run"
            run = self._train(cases, folder)
            wanted = run.predict_proba(x)
            require(np.array_equal(self._train(cases).predict_proba(x), wanted), "the same seed gives another model")
            alone = run.predict_proba(x[:1])
            require(np.allclose(alone, wanted[:1], atol=TOLERANCE), "a window's result depends on its batch")
            require(np.isfinite(run.predict_proba(np.ones_like(x[:1]))).all(), "a constant window gives NaN")

            loaded = load_run(folder)
            is_same = np.array_equal(loaded.predict_proba(x), wanted)
            require(is_same, "loading changes the model; is all state in buffers and parameters?")
            _check_gradients(loaded, x, np.unique(y, return_inverse=True)[1])
            if not with_export:
                return None

            exported = export(folder)
            _check_stream(load(folder / "model.onnx"), run, np.concatenate(x[:STREAMED_CASES], axis=1).T)
        return exported

    def _train(self, cases: Cases, folder: Path | None = None) -> Run:
        x, y = cases
        run = train(
            cases,
            folder,
            test=cases,
            device="cpu",
            model=self._model,
            representation=self._representation,
            settings=self._settings,
            hop=HOP,
        )
        representation = run.predictor.representation
        shape = tuple(representation(torch.tensor(x)).shape[1:])
        require(shape == tuple(representation.shape), f"the representation yields {shape}, which is not its `shape`")
        probabilities = run.predict_proba(x)
        require(probabilities.shape == (len(y), len(set(y))), "logits must be (batch, classes)")
        require(np.isfinite(probabilities).all(), "probabilities are not finite")
        return run


def _check_gradients(run: Run, x: Array, targets: Array) -> None:
    trainable = {name: parameter for name, parameter in run.predictor.named_parameters() if parameter.requires_grad}
    if trainable:
        logits = run.predictor.train()(torch.tensor(x))["logits"]
        torch.nn.functional.cross_entropy(logits, torch.tensor(targets)).backward()
    for name, parameter in trainable.items():
        require(parameter.grad is not None and parameter.grad.any(), f"the parameter {name} gets no gradient")


def _check_stream(model: ExportedModel, run: Run, samples: Array) -> None:
    stream = model.stream()
    decisions = [decision for chunk in np.array_split(samples, CHUNKS) for decision in stream.push(chunk)]
    indices = list(range(model.window, len(samples) + 1, model.hop))
    require([decision.index for decision in decisions] == indices, "decisions fall at the wrong samples")

    wanted = run.predict_proba(np.stack([samples[index - model.window : index].T for index in indices]))
    differences = np.abs(np.stack([decision.probabilities for decision in decisions]) - wanted).max(axis=1)
    is_close = np.median(differences) <= TOLERANCE and differences.max() <= RARE_TOLERANCE
    require(is_close, "the stream differs from the trained model")
