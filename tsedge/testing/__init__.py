"""Conformance checks for plugin authors. The built-in plugins pass the same ones."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

import tsedge
from tsedge.arrays import Array
from tsedge.exporting import Exported
from tsedge.plugin.registry import discover
from tsedge.plugin.settings import describe
from tsedge.plugin.specs import ModelSpec, RepresentationSpec
from tsedge.runs.run import Run


def example_data(channels: int = 3, length: int = 32, labels: Sequence[object] = "abc" * 6) -> tuple[Array, Array]:
    """Noisy waves, whose frequency depends on the label, in raw units far from zero."""
    random, names = np.random.default_rng(0), np.array(list(labels))
    cycles = 1 + np.unique(names, return_inverse=True)[1][:, None, None]
    waves = np.sin(2 * np.pi * cycles * np.arange(length) / length + random.uniform(0, 1, (len(names), channels, 1)))
    return (40 + 10 * (waves + random.normal(0, 0.3, waves.shape))).astype(np.float32), names


def check_model(
    model: str, representation: str | None = None, settings: Mapping[str, Any] | None = None, export: bool = True
) -> Exported | None:
    """Take an installed model through fit, save, load, export and stream. Raises AssertionError on a fault.

    A model with an `epochs` setting trains for two, unless `settings` says otherwise.
    """
    names = [setting.name for setting in describe(discover().get(ModelSpec, model).settings)]
    options = {"model": model, "representation": representation, "settings": {"epochs": 2} if "epochs" in names else {}}
    options["settings"] = {**options["settings"], **(settings or {})}  # type: ignore[dict-item]

    def train(data: tuple[Array, Array], folder: Path | None = None, seed: int = 0) -> Run:
        run = tsedge.train(data, folder, test=data, seed=seed, hop=4, device="cpu", **options)  # type: ignore[arg-type]
        probabilities = run.predict_proba(data[0])
        _require(probabilities.shape == (len(data[1]), len(set(data[1]))), "logits must be (batch, classes)")
        _require(np.isfinite(probabilities).all(), "probabilities are not finite")
        return run

    awkward = train(example_data(1, 32, [-1, 1] * 5 + [7]))
    _require(awkward.labels == ["-1", "1", "7"], "labels such as -1 and 1, or a class of one, are lost")
    try:
        train(example_data(2, 8))
    except tsedge.TsedgeError as error:
        _require(
            "at least" in str(error),
            f"a series of 8 steps must work, or the error must name the length needed: {error}",
        )
    x, y = example_data()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "run"
        run = train((x, y), folder)
        wanted = run.predict_proba(x)
        _require(np.array_equal(train((x, y)).predict_proba(x), wanted), "the same seed gives another model")
        _require(np.allclose(run.predict_proba(x[:1]), wanted[:1], atol=1e-4), "a window's result depends on its batch")
        _require(np.isfinite(run.predict_proba(np.ones_like(x[:1]))).all(), "a constant window gives NaN")
        loaded = tsedge.load_run(folder)
        _require(
            np.array_equal(loaded.predict_proba(x), wanted),
            "loading changes the model; is all state in buffers and parameters?",
        )
        _check_gradients(loaded, x, np.unique(y, return_inverse=True)[1])
        if not export:
            return None
        exported = tsedge.export(folder)
        _check_stream(tsedge.load(folder / "model.onnx"), run, np.concatenate(x[:4], axis=1).T)
    return exported


def check_representation(name: str, settings: Mapping[str, Any] | None = None) -> Exported | None:
    """`check_model` with a built-in model that accepts this representation."""
    registry = discover()
    form = registry.get(RepresentationSpec, name).yields
    model = {"series": "fcn", "image": "cnn", "tokens": "attention"}[form]
    return check_model(model, name, {f"representation.{key}": value for key, value in (settings or {}).items()})


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def _check_gradients(run: Run, x: Array, targets: Array) -> None:
    trainable = {name: parameter for name, parameter in run.predictor.named_parameters() if parameter.requires_grad}
    if trainable:
        logits = run.predictor.train()(torch.tensor(x))["logits"]
        torch.nn.functional.cross_entropy(logits, torch.tensor(targets)).backward()
    for name, parameter in trainable.items():
        _require(parameter.grad is not None and parameter.grad.any(), f"the parameter {name} gets no gradient")


def _check_stream(model: Any, run: Run, signal: Array) -> None:
    stream = model.stream()
    decisions = [decision for chunk in np.array_split(signal, 23) for decision in stream.push(chunk)]
    indices = list(range(model.window, len(signal) + 1, model.hop))
    _require([decision.index for decision in decisions] == indices, "decisions fall at the wrong samples")
    wanted = run.predict_proba(np.stack([signal[index - model.window : index].T for index in indices]))
    differences = np.abs(np.stack([decision.probabilities for decision in decisions]) - wanted).max(axis=1)
    _require(np.median(differences) <= 1e-4 and differences.max() <= 1e-2, "the stream differs from the trained model")
