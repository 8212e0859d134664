"""One training from start to end: validate, fit on everything, test once, write the run."""

import hashlib
import platform
import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Dataset
from tsedge.data.summary import summarise
from tsedge.data.windows import Windows, cut
from tsedge.errors import TsedgeError
from tsedge.evaluation import events
from tsedge.evaluation.metrics import score
from tsedge.evaluation.predictions import Predictions
from tsedge.registry import discover
from tsedge.runtime.card import Card, EventSettings
from tsedge.samples import Array
from tsedge.samples.scale import Scale
from tsedge.specs import ModelSpec
from tsedge.training.checkpoint import Checkpoints, serialise
from tsedge.training.classifier import Classifier, fit, pick_device
from tsedge.training.config import Config
from tsedge.training.method import Method, resolve
from tsedge.training.modules import Embedder
from tsedge.training.reach import spreads
from tsedge.training.record import FORMAT, Record, scratch_folder
from tsedge.training.run import Run
from tsedge.training.saving import save
from tsedge.training.validation import Validation, validate

_KEPT_VALUES = 1 << 20  # in each sample of windows that a run keeps


def run_training(
    config: Config,
    method: Method,
    dataset: Dataset,
    test: Corpus | None,
    device_name: str,
    folder: Path | None,
    estimate: bool = True,
    trial: int | None = None,
) -> Run:
    """Without `estimate`, or with test data, there is a validation fit only if something is chosen on it.

    A trial of a search stops at the validation fit. `trial` is the window for which all trials are split.
    """
    started, device, corpus = time.monotonic(), pick_device(device_name), dataset.corpus
    identity = dataset.digest(method, config.seed, config.folds)
    checkpoints = Checkpoints(scratch_folder(folder, "checkpoints"), identity) if folder else None

    def fit_on(windows: Windows, title: str) -> Classifier:
        return fit(method, windows, config.seed, device, title, checkpoints)

    kind, validation = resolve(discover(), ModelSpec, method.model)[0], None
    chooses = issubclass(kind, Embedder) or corpus.continuous
    if config.folds or chooses or (test is None and (estimate or not kind.calibrated)):
        validation = validate(dataset, config.folds, config.seed, fit_on, trial or dataset.window)
    classifier = validation.classifier if trial and validation else fit_on(dataset.windows, "training")
    classifier.sharpness.fill_(validation.sharpness if validation else 1)
    card = _card(config, dataset, classifier, validation)
    windows = {"train": _sample(dataset.windows, 256).values()}
    results = {}
    if validation:
        results["validation"] = Predictions(validation.windows, validation.probabilities, validation.step)
    unseen, twin = (validation.unseen, validation.classifier) if validation else (None, None)
    if test:
        unseen, twin = cut(test, dataset.window, dataset.hop), None
        if not len(unseen):
            raise TsedgeError(f"the test data has no {dataset.window} unbroken samples")
        results["test"] = Predictions(unseen, classifier.outputs(unseen)["probabilities"], dataset.hop)
    if unseen:
        kept = _sample(unseen, 1024)
        windows |= {"held_out": kept.values(), "targets": kept.targets}
    scores = {
        name: score(predictions, card, with_events=predictions.windows.corpus.continuous)
        for name, predictions in results.items()
    }
    record = Record(
        FORMAT,
        replace(config.anchored(Path.cwd()), representation=method.representation.name),
        classifier.method,
        twin.method if twin else None,
        card,
        summarise(dataset),
        validation.split if validation else None,
        scores.get("validation"),
        scores.get("test"),
        {stage: tuple(curve) for stage, curve in classifier.curves.items()},
        round(time.monotonic() - started, 2),
        {"python": platform.python_version(), "device": device.type}
        | {
            name: version(name)
            for name in ("tsedge-kit", "torch", "numpy", method.model.package, method.representation.package)
        },
    )
    run = Run(record, classifier, windows, twin, folder)
    if folder and checkpoints:
        save(run, folder, results.get("test") or results.get("validation"), dataset.windows)
        checkpoints.clear()
    return run


def _sample(windows: Windows, most: int) -> Windows:
    """Evenly spaced, so that classes keep their shares."""
    size = min(len(windows), most, max(8, _KEPT_VALUES // (windows.length * windows.corpus.samples.shape[1])))
    chosen: Array = np.linspace(0, len(windows) - 1, size).astype(int)
    return windows[chosen]


def _card(config: Config, dataset: Dataset, classifier: Classifier, validation: Validation | None) -> Card:
    corpus, model = dataset.corpus, classifier.model
    background = events.background_class(dataset.windows, config.reading.background)
    settings = EventSettings.usual(dataset.window, background)
    if validation and corpus.continuous:
        settings = events.tune(Predictions(validation.windows, validation.probabilities, validation.step), settings)
    reaches: tuple[float, ...] = ()
    if isinstance(model, Embedder) and model.reaches is not None:
        reaches = tuple(model.reaches.tolist())
    elif validation and validation.reaches is not None:
        reaches = tuple((validation.reaches * spreads(classifier, dataset.windows)).tolist())
    return Card(
        corpus.labels,
        corpus.inputs.channels,
        dataset.window,
        dataset.hop,
        corpus.inputs.rate,
        classifier.method.model.name,
        hashlib.sha256(serialise(classifier.state_dict()) + repr(corpus.labels).encode()).hexdigest()[:12],
        events=settings,
        prototypes=tuple(map(tuple, model.prototypes.tolist())) if isinstance(model, Embedder) else (),
        reaches=reaches,
        reading=config.reading.lasting(),
        columns=corpus.inputs.columns,
        time_scale=corpus.inputs.time_scale,
        whole_series=corpus.whole,
        scale=Scale.of(_sample(dataset.windows, 1 << 16).values().swapaxes(1, 2).reshape(-1, corpus.samples.shape[1])),
    )
