"""What a search tries, and in which order."""

import enum
import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tsedge.data.dataset import Dataset
from tsedge.data.windows import cut
from tsedge.errors import TsedgeError
from tsedge.plugin.method import task_for
from tsedge.plugin.registry import discover
from tsedge.plugin.settings import describe
from tsedge.plugin.specs import ModelSpec, RepresentationSpec, Spec, TaskSpec
from tsedge.runs.config import Config
from tsedge.storage.card import CLASSIFICATION, OWN_PACKAGE
from tsedge.tasks.lookup import make_task

SHORTEST_TRIED_WINDOW = 8  # samples
FEWEST_WINDOWS = 8  # of each class, without overlap, for a length to be tried


@dataclass(frozen=True)
class Candidate:
    model: str
    representation: str
    settings: dict[str, Any]  # those that differ from the defaults
    window: int

    @property
    def name(self) -> str:
        settings = "".join(f" {key}={value}" for key, value in self.settings.items())
        return f"{self.model} on {self.representation}{settings}, window {self.window}"

    def apply(self, config: Config, dataset: Dataset) -> tuple[Config, Dataset]:
        """The search's options and data, as they are for this candidate.

        The hop stays, so that every candidate has the same time for a decision. A stride that the user did not give
        keeps its share of the window.
        """
        stride = dataset.stride
        if not config.stride:
            stride = max(1, stride * self.window // dataset.window)
        options = {
            "model": self.model,
            "representation": self.representation,
            "settings": self.settings,
            "window": self.window,
            "hop": dataset.hop,
            "stride": stride,
        }
        return config.updated(options), Dataset(dataset.corpus, self.window, dataset.hop, stride)


class _Turn(enum.IntEnum):
    """A search may run out of time, so the likeliest winners go first."""

    FAVOURITES = enum.auto()  # the task's default model and what the user's plugins add, with nothing changed
    DEFAULT_MODEL_VARIANTS = enum.auto()  # with other settings or another window, but not both
    DEFAULT_MODEL_REST = enum.auto()  # with both; only for a microcontroller, which few other models fit
    OTHER_MODELS = enum.auto()  # with nothing changed
    REST = enum.auto()


_IN_DECLARED_ORDER = (_Turn.DEFAULT_MODEL_VARIANTS, _Turn.DEFAULT_MODEL_REST)


def common_task(wanted: str | None, models: Sequence[str]) -> TaskSpec:
    """The task whose scores rank the trials: the one that is wanted, or else that of the first model that is named."""
    registry = discover()
    if wanted or not models:
        return registry.get(TaskSpec, wanted or CLASSIFICATION)
    task = task_for(registry.get(ModelSpec, models[0]), None)
    return registry.get(TaskSpec, task.refines) if task.refines else task


def window_lengths(config: Config, dataset: Dataset) -> list[int]:
    """The data's own window, then half and twice that where the user has left it open and the data is long enough."""
    lengths = [dataset.window]
    if config.window or dataset.corpus.whole:
        return lengths
    strata = make_task(config.method().task).strata(dataset.corpus)
    for length in (dataset.window // 2, dataset.window * 2):
        if length < SHORTEST_TRIED_WINDOW:
            continue
        windows = cut(strata, length, length)
        fewest = windows.class_counts().min() if strata.labels else len(windows)
        if fewest >= FEWEST_WINDOWS:
            lengths.append(length)
    return lengths


def candidates(
    task: TaskSpec, models: Sequence[str], windows: Sequence[int], seed: int, small: bool = False
) -> list[Candidate]:
    """Every variant of the named models, or else of all that suit the task, in the order in which to try them.

    `small` is for a budget of flash or RAM.
    """
    lottery = random.Random(seed)
    queue: list[tuple[_Turn, float, Candidate]] = []
    for model, representation in _pairs(_models(task, models)):
        from_plugin = _is_from_plugin(model) or _is_from_plugin(representation)
        for window, settings in itertools.product(windows, _all_settings(model, representation, small)):
            candidate = Candidate(model.name, representation.name, settings, window)
            turn = _turn(candidate, default_model=task.model, usual_window=windows[0], from_plugin=from_plugin)
            if small and turn is _Turn.REST and model.name == task.model:
                turn = _Turn.DEFAULT_MODEL_REST
            # Within a turn the order is random, but the default model's variants stay as declared, the smallest first.
            place = len(queue) if turn in _IN_DECLARED_ORDER else lottery.random()
            queue.append((turn, place, candidate))
    queue.sort(key=lambda entry: entry[:2])
    return [candidate for _, _, candidate in queue]


def _turn(candidate: Candidate, default_model: str, usual_window: int, from_plugin: bool) -> _Turn:
    is_default_model = candidate.model == default_model
    other_settings = bool(candidate.settings)
    other_window = candidate.window != usual_window
    if not other_settings and not other_window:
        return _Turn.FAVOURITES if is_default_model or from_plugin else _Turn.OTHER_MODELS
    if is_default_model and not (other_settings and other_window):
        return _Turn.DEFAULT_MODEL_VARIANTS
    return _Turn.REST


def _models(task: TaskSpec, names: Sequence[str]) -> list[ModelSpec]:
    """A model that does not suit the task is an error if the user has named it, and else is left out."""
    registry = discover()
    models = [registry.get(ModelSpec, name) for name in names] if names else registry.all(ModelSpec)
    suiting = []
    for model in models:
        try:
            task_for(model, task.name)
        except TsedgeError:
            if names:
                raise
        else:
            suiting.append(model)
    return suiting


def _pairs(models: Sequence[ModelSpec]) -> Iterator[tuple[ModelSpec, RepresentationSpec]]:
    """Each model with each representation that it can read."""
    for model, representation in itertools.product(models, discover().all(RepresentationSpec)):
        if representation.yields in model.accepts:
            yield model, representation


def _is_from_plugin(spec: Spec) -> bool:
    return discover().entry(spec.kind, spec.name).plugin.package != OWN_PACKAGE


def _all_settings(model: ModelSpec, representation: RepresentationSpec, small: bool) -> list[dict[str, Any]]:
    """Every combination of the values that the settings list for a search. The first is the defaults."""
    declared = {setting.name: setting for setting in describe(model.settings)}
    declared |= {f"representation.{setting.name}": setting for setting in describe(representation.settings)}
    combinations: list[dict[str, Any]] = [{}]
    for name, setting in declared.items():
        values = dict.fromkeys([*(setting.search_small if small else ()), *setting.search])
        changes = [{}, *({name: value} for value in values if value != setting.default)]
        combinations = [earlier | change for earlier, change in itertools.product(combinations, changes)]
    return combinations
