"""One training from start to end: validate, fit on everything, choose on the folds, test once, write the run.

The four functions at the top are its four uses. The model is the same with and without test data or an estimate.
"""

import logging
import platform
import time
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Dataset
from tsedge.data.summary import summarise
from tsedge.data.windows import Windows, cut
from tsedge.data.wording import listed
from tsedge.errors import TsedgeError
from tsedge.fitting.checkpoint import Checkpoints, serialise
from tsedge.fitting.devices import pick_device
from tsedge.fitting.sensor_check import SHORTEST_WINDOW
from tsedge.plugin.method import Method, resolve
from tsedge.plugin.settings import Recipe
from tsedge.plugin.specs import ModelSpec
from tsedge.runs.config import Config
from tsedge.runs.predictor import Predictor
from tsedge.runs.record import FORMAT, Record, model_id, scratch_folder
from tsedge.runs.run import Run
from tsedge.runtime.decoders.lookup import decoder_for
from tsedge.signal.faults import may_stick_unnoticed
from tsedge.storage.card import OWN_PACKAGE, Card
from tsedge.tasks.lookup import make_task
from tsedge.tasks.results import Predictions, Results
from tsedge.tasks.scores import Scores
from tsedge.training import kept_windows
from tsedge.training.fit import fit
from tsedge.training.saving import save
from tsedge.training.validation import FEWEST_FOLDS, FoldRequest, Validation, affordable_folds, joined, validate

log = logging.getLogger(__name__)

_ROUGH_FIT_WINDOWS = 32
_ROUGH_FIT_WINDOWS_PER_CLASS = 4


def run_training(config: Config, dataset: Dataset, test: Corpus | None, device: str, folder: Path | None) -> Run:
    """For `tsedge.train`. The run is scored on the test data if there is any, and else on validation folds."""
    training = _Training(config, dataset, device, folder)
    test_windows = None if test is None else _test_windows(test, dataset)

    validation = None
    if test is None or config.folds is not None or training.chooses_on_validation():
        validation = training.validate()
    model = training.finish(training.fit(dataset.windows), validation)
    _name_unchecked_channels(model.card)

    # The model is finished, and only here does it meet the test data.
    tested = None
    if test_windows is not None:
        decisions = decoder_for(model.card).decide(model.predictor.outputs(test_windows))
        tested = Predictions(test_windows, decisions, dataset.hop)

    run = training.as_run(model, tested)
    if folder:
        training.save(run, folder, tested or model.validated)
    return run


def fit_without_scores(config: Config, dataset: Dataset, device: str) -> Run:
    """For the scikit-learn estimator, whose caller does the scoring. Folds are fitted only to choose on."""
    training = _Training(config, dataset, device)
    validation = training.validate() if training.chooses_on_validation() else None
    model = training.finish(training.fit(dataset.windows), validation)
    _name_unchecked_channels(model.card)
    return training.as_run(model)


def run_validation_only(config: Config, dataset: Dataset, device: str, split_window: int) -> Run | None:
    """For a trial of a search: the run of the first fold's model, or None if the data is too small for folds.

    Trials must share one split whatever their model and window, so all are split for `split_window`.
    """
    training = _Training(config, dataset, device)
    request = FoldRequest(exactly=config.folds, at_most=FEWEST_FOLDS, window=split_window, seed=config.seed)
    validation = validate(dataset, training.task, training.fit, request)
    if validation is None:
        return None
    return training.as_run(training.finish(validation.folds[0].fitted, validation))


def rough_fit(config: Config, dataset: Dataset, device: str) -> Run:
    """For a search that must know a model's size before it spends time on it: one epoch on a few windows."""
    _, settings = resolve(ModelSpec, config.method().model)
    if isinstance(settings, Recipe):
        config = config.updated({"settings": {"epochs": 1}})
    training = _Training(config, dataset, device)
    windows = dataset.windows
    count = max(_ROUGH_FIT_WINDOWS, _ROUGH_FIT_WINDOWS_PER_CLASS * len(dataset.corpus.labels))
    return training.as_run(training.finish(training.fit(windows[windows.spread(count)]), validation=None))


@dataclass(frozen=True)
class _FinishedModel:
    predictor: Predictor
    card: Card
    validation: Validation | None
    validated: Predictions | None  # the decisions of all folds


class _Training:
    """The steps of a training, and what they share."""

    def __init__(self, config: Config, dataset: Dataset, device: str, folder: Path | None = None) -> None:
        self._start_time = time.monotonic()
        self._config = config
        self._dataset = dataset
        self._folder = folder
        self._device = pick_device(device)
        self._method = config.method()
        self.task = make_task(self._method.task)
        self._draft_card = self.task.describe(_card_of_data(config, self._method, dataset), dataset, config.reading)
        self._checkpoints = None
        if folder:
            identity = dataset.digest(self._method, config.seed, config.folds)
            self._checkpoints = Checkpoints(scratch_folder(folder, "checkpoints"), identity)

    def fit(self, windows: Windows, title: str = "training") -> Predictor:
        return fit(
            self._method,
            self._draft_card,
            windows,
            seed=self._config.seed,
            device=self._device,
            title=title,
            checkpoints=self._checkpoints,
        )

    def chooses_on_validation(self) -> bool:
        model_kind, _ = resolve(ModelSpec, self._method.model)
        return self.task.needs_validation(model_kind, self._dataset.corpus)

    def validate(self) -> Validation | None:
        model_kind, settings = resolve(ModelSpec, self._method.model)
        fits_slowly = model_kind.fits_slowly or isinstance(settings, Recipe)
        request = FoldRequest(
            exactly=self._config.folds,
            at_most=FEWEST_FOLDS if fits_slowly else affordable_folds(self._dataset),
            window=self._dataset.window,
            seed=self._config.seed,
        )
        return validate(self._dataset, self.task, self.fit, request)

    def finish(self, predictor: Predictor, validation: Validation | None) -> _FinishedModel:
        """Give a fitted model what the task chooses on the folds, and its card."""
        calibration = self.task.calibrate(validation.folds if validation else ())
        card = calibration.apply(predictor, self._dataset.windows, replace(self._draft_card, faults=predictor.faults))
        card = replace(card, model_id=model_id(serialise(predictor.state_dict()), card.labels))
        if validation is None:
            return _FinishedModel(predictor, card, validation=None, validated=None)

        of_each_fold = validation.predictions(calibration, self._draft_card)
        on_first_fold = self.task.tunes_on_first_fold and not self._config.folds
        tuned = self.task.tune(card, joined(of_each_fold[:1] if on_first_fold else of_each_fold))
        may_decide_otherwise = replace(tuned, events=card.events) != card
        if may_decide_otherwise:
            of_each_fold = validation.predictions(calibration, tuned)
        return _FinishedModel(predictor, tuned, validation, joined(of_each_fold))

    def as_run(self, model: _FinishedModel, tested: Predictions | None = None) -> Run:
        # An export judges int8 on windows that a model never saw: the test data, or else one fold and its model.
        unseen = tested.windows if tested else None
        validation_model = None
        if unseen is None and model.validation:
            unseen = model.validation.folds[0].held_out
            validation_model = model.validation.folds[0].fitted

        method = model.predictor.method
        config = self._config.anchored(Path.cwd())
        record = Record(
            format=FORMAT,
            config=replace(config, model=method.model.name, representation=method.representation.name),
            method=method,
            validation_method=validation_model.method if validation_model else None,
            card=model.card,
            data=summarise(self._dataset),
            split=model.validation.split if model.validation else None,
            validation=self._score(model.validated, model.card),
            test=self._score(tested, model.card),
            curves={stage: tuple(curve) for stage, curve in model.predictor.curves.items()},
            seconds=round(time.monotonic() - self._start_time, 2),
            versions=_versions(method, self._device.type),
        )
        kept = kept_windows.to_keep(self.task, self._dataset.windows, unseen)
        return Run(record, model.predictor, kept, validation_model, self._folder)

    def save(self, run: Run, folder: Path, predictions: Predictions | None) -> None:
        results = Results(
            card=run.card,
            scores=run.record.test or run.record.validation,
            predictions=predictions,
            of_test_data=run.record.test is not None,
            training=self._dataset.windows,
            outputs=run.predictor.outputs,
        )
        save(run, folder, results)
        if self._checkpoints:
            self._checkpoints.clear()

    def _score(self, predictions: Predictions | None, card: Card) -> Scores | None:
        if predictions is None:
            return None
        scores = self.task.score(predictions, card, predictions.windows.corpus.continuous)
        scores.check()
        return scores


def _card_of_data(config: Config, method: Method, dataset: Dataset) -> Card:
    """The part of the card that is known before any fit, and is the same in every task."""
    inputs = dataset.corpus.inputs
    return Card(
        labels=(),
        channels=inputs.channels,
        window=dataset.window,
        hop=dataset.hop,
        sample_rate=inputs.rate,
        model=method.model.name,
        task=method.task.name,
        task_package=method.task.package,
        task_settings=method.task.settings,
        reading=config.reading.lasting(),
        columns=inputs.columns,
        time_scale=inputs.time_scale,
        whole_series=dataset.corpus.whole,
        scale=kept_windows.scale_of(dataset.windows),
    )


def _test_windows(test: Corpus, dataset: Dataset) -> Windows:
    windows = cut(test, dataset.window, dataset.hop)
    if not len(windows):
        raise TsedgeError(f"the test data has no {dataset.window} unbroken samples")
    return windows


def _name_unchecked_channels(card: Card) -> None:
    if card.window < SHORTEST_WINDOW:
        log.info("the model cannot notice a stuck or dead sensor, which takes a window of %d samples", SHORTEST_WINDOW)
    elif unchecked := may_stick_unnoticed(card.faults, card.channels):
        log.info(
            "the model cannot notice a stuck or dead sensor on %s, since some training windows hardly change there "
            "either; if the sensor had failed in those, leave them out",
            listed(unchecked),
        )


def _versions(method: Method, device: str) -> dict[str, str]:
    plugins = [part.package for part in (method.model, method.representation, method.task)]
    packages = {name: version(name) for name in (OWN_PACKAGE, "torch", "numpy", *plugins)}
    return {"python": platform.python_version(), "device": device, **packages}
