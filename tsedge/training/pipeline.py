"""One training from start to end: validate, fit on everything, test once, write the run."""

import hashlib
import logging
import platform
import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Dataset
from tsedge.data.naming import listed
from tsedge.data.summary import summarise
from tsedge.data.windows import Windows, cut
from tsedge.errors import TsedgeError
from tsedge.fitting.checkpoint import Checkpoints, serialise
from tsedge.fitting.devices import pick_device
from tsedge.fitting.sensor_check import SHORTEST_WINDOW
from tsedge.plugin.method import Method, resolve
from tsedge.plugin.modules import Embedder, Network
from tsedge.plugin.registry import discover
from tsedge.plugin.settings import Recipe
from tsedge.plugin.specs import ModelSpec
from tsedge.runs.config import Config
from tsedge.runs.predictor import Predictor, fit
from tsedge.runs.record import FORMAT, Record, scratch_folder
from tsedge.runs.run import Run
from tsedge.runtime.classes import Classes
from tsedge.signal.faults import may_stick_unnoticed
from tsedge.signal.scale import Scale
from tsedge.storage.card import Card, EventSettings
from tsedge.tasks.classification import event_scores
from tsedge.tasks.classification.metrics import Scores, score
from tsedge.tasks.classification.predictions import Predictions, decisions_from
from tsedge.tasks.embedding import rejection
from tsedge.training.saving import save
from tsedge.training.validation import FEWEST_FOLDS, Validation, affordable_folds, validate

log = logging.getLogger(__name__)

# A run keeps samples of real windows, for the checks in an export.
KEPT_TRAINING_WINDOWS = 256
KEPT_HELD_OUT_WINDOWS = 1024
KEPT_VALUES = 1 << 20  # in each sample

SCALE_WINDOWS = 1 << 16  # from which the usual size of each channel is measured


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
    """The model is the same with and without `test` or `estimate`. They only spare a validation that chooses nothing.

    A trial of a search stops at the validation fit. `trial` is the window for which all trials are split.
    """
    started = time.monotonic()
    device = pick_device(device_name)
    test_windows = None if test is None else _test_windows(test, dataset)
    identity = dataset.digest(method, config.seed, config.folds)
    checkpoints = Checkpoints(scratch_folder(folder, "checkpoints"), identity) if folder else None

    def fit_on(windows: Windows, title: str) -> Predictor:
        return fit(method, windows, config.seed, device, title, checkpoints)

    validation = None
    wants_estimate = config.folds is not None or (estimate and test is None)
    if wants_estimate or _chooses_on_validation(method, dataset.corpus):
        validation = validate(
            dataset,
            fit_on,
            requested=config.folds,
            # Trials must share one split, whatever their model and window.
            most_folds=FEWEST_FOLDS if trial or _fits_slowly(method) else affordable_folds(dataset),
            split_window=trial or dataset.window,
            seed=config.seed,
        )

    predictor = validation.folds[0].predictor if trial and validation else fit_on(dataset.windows, "training")
    predictor.sharpness.fill_(validation.sharpness if validation else 1)
    card = _card(config, dataset, predictor, validation)
    if not trial:
        _name_unchecked_channels(card)

    if validation and dataset.corpus.continuous:
        # Tuning on all folds finds more events but raises more false alarms, so it is for those who give --folds.
        tuning = validation if config.folds else validation.first_fold()
        card = replace(card, events=event_scores.tune(tuning.predictions(card), card.events))
    validated = validation.predictions(card) if validation else None

    # The model is finished, and only here does it meet the test data.
    tested = None
    if test_windows is not None:
        decisions = decisions_from(predictor.outputs(test_windows), Classes(card))
        tested = Predictions(test_windows, decisions, dataset.hop)

    # An export judges int8 on windows that a model never saw: the test data, or else one fold and its model.
    unseen, validation_model = test_windows, None
    if unseen is None and validation:
        unseen, validation_model = validation.folds[0].held_out, validation.folds[0].predictor

    record = Record(
        format=FORMAT,
        config=replace(config.anchored(Path.cwd()), representation=method.representation.name),
        method=predictor.method,
        twin=validation_model.method if validation_model else None,
        card=card,
        data=summarise(dataset),
        split=validation.split if validation else None,
        validation=_scores(validated, card),
        test=_scores(tested, card),
        curves={stage: tuple(curve) for stage, curve in predictor.curves.items()},
        seconds=round(time.monotonic() - started, 2),
        versions=_versions(method, device.type),
    )
    run = Run(record, predictor, _kept_windows(dataset.windows, unseen), validation_model, folder)
    if folder and checkpoints:
        save(run, folder, tested or validated, dataset.windows)
        checkpoints.clear()
    return run


def _test_windows(test: Corpus, dataset: Dataset) -> Windows:
    windows = cut(test, dataset.window, dataset.hop)
    if not len(windows):
        raise TsedgeError(f"the test data has no {dataset.window} unbroken samples")
    return windows


def _chooses_on_validation(method: Method, corpus: Corpus) -> bool:
    """Whether the calibration, the rejection of unknown input or the event settings need held-out data."""
    kind, _ = resolve(discover(), ModelSpec, method.model)
    return not kind.calibrated or issubclass(kind, Embedder) or corpus.continuous


def _fits_slowly(method: Method) -> bool:
    """Networks train by epochs. An embedder fits thousands of invented windows, however small the data."""
    kind, settings = resolve(discover(), ModelSpec, method.model)
    return issubclass(kind, Network | Embedder) or isinstance(settings, Recipe)


def _card(config: Config, dataset: Dataset, predictor: Predictor, validation: Validation | None) -> Card:
    """The model card, with event settings that are not tuned yet."""
    corpus = dataset.corpus
    background = event_scores.background_class(dataset.windows, config.reading.background)
    samples = _sample(dataset.windows, SCALE_WINDOWS).values().swapaxes(1, 2).reshape(-1, corpus.samples.shape[1])
    card = Card(
        labels=corpus.labels,
        channels=corpus.inputs.channels,
        window=dataset.window,
        hop=dataset.hop,
        sample_rate=corpus.inputs.rate,
        model=predictor.method.model.name,
        model_id=hashlib.sha256(serialise(predictor.state_dict()) + repr(corpus.labels).encode()).hexdigest()[:12],
        events=EventSettings.usual(dataset.window, background),
        reading=config.reading.lasting(),
        columns=corpus.inputs.columns,
        time_scale=corpus.inputs.time_scale,
        whole_series=corpus.whole,
        scale=Scale.of(samples),
        faults=predictor.faults,
    )
    return rejection.with_rejection(card, predictor, dataset.windows, validation.reaches if validation else None)


def _name_unchecked_channels(card: Card) -> None:
    if card.window < SHORTEST_WINDOW:
        log.info("the model cannot notice a stuck or dead sensor, which takes a window of %d samples", SHORTEST_WINDOW)
    elif unchecked := may_stick_unnoticed(card.faults, card.channels):
        log.info(
            "the model cannot notice a stuck or dead sensor on %s, since some training windows hardly change there "
            "either; if the sensor had failed in those, leave them out",
            listed(unchecked),
        )


def _scores(predictions: Predictions | None, card: Card) -> Scores | None:
    if predictions is None:
        return None
    return score(predictions, card, with_events=predictions.windows.corpus.continuous)


def _kept_windows(training: Windows, unseen: Windows | None) -> dict[str, Array]:
    kept = {"train": _sample(training, KEPT_TRAINING_WINDOWS).values()}
    if unseen is not None:
        held_out = _sample(unseen, KEPT_HELD_OUT_WINDOWS)
        kept |= {"held_out": held_out.values(), "targets": held_out.targets}
    return kept


def _sample(windows: Windows, most: int) -> Windows:
    """Evenly spaced, so that classes keep their shares."""
    values_per_window = windows.length * windows.corpus.samples.shape[1]
    size = min(len(windows), most, max(8, KEPT_VALUES // values_per_window))
    chosen: Array = np.linspace(0, len(windows) - 1, size).astype(int)
    return windows[chosen]


def _versions(method: Method, device: str) -> dict[str, str]:
    packages = ("tsedge-kit", "torch", "numpy", method.model.package, method.representation.package)
    return {"python": platform.python_version(), "device": device} | {name: version(name) for name in packages}
