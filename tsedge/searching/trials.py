"""What a search tries, and how one trial is run and kept."""

import hashlib
import itertools
import json
import random
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tsedge.data.dataset import Dataset
from tsedge.exporting import export
from tsedge.plugin.method import DEFAULT_MODEL, choose
from tsedge.plugin.registry import discover
from tsedge.plugin.settings import describe
from tsedge.plugin.specs import ModelSpec, RepresentationSpec
from tsedge.runs.config import Config
from tsedge.storage.files import replace_files
from tsedge.storage.json_fields import from_stored
from tsedge.storage.onnx_file import read_card


@dataclass(frozen=True)
class Candidate:
    model: str
    representation: str
    settings: dict[str, Any]
    window: int

    @property
    def name(self) -> str:
        settings = "".join(f" {key}={value}" for key, value in self.settings.items())
        return f"{self.model} on {self.representation}{settings}, window {self.window}"

    def apply(self, config: Config, dataset: Dataset) -> tuple[Config, Dataset]:
        """The hop stays, so that every candidate has the same time for a decision."""
        stride = dataset.stride if config.stride else max(1, dataset.stride * self.window // dataset.window)
        return config.updated(vars(self) | {"hop": dataset.hop, "stride": stride}), Dataset(
            dataset.corpus, self.window, dataset.hop, stride
        )


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    error: str | None = None
    accuracy: float = 0.0
    macro_f1: float = 0.0
    size_kb: float = 0.0
    latency_us: float = 0.0


def candidates(models: Sequence[str], windows: Sequence[int], seed: int) -> list[Candidate]:
    """The default model's variants first, then all that plugins add, then the other defaults, then the rest."""
    registry, shuffle = discover(), random.Random(seed)
    ranked: list[tuple[int, float, Candidate]] = []
    for model in [registry.get(ModelSpec, name) for name in models] or registry.all(ModelSpec):
        for source in (spec for spec in registry.all(RepresentationSpec) if spec.yields in model.accepts):
            added = any(registry.entry(spec.kind, spec.name).plugin.package != "tsedge-kit" for spec in (model, source))
            axes = {
                f"{prefix}{one.name}": [None, *(value for value in one.search if value != one.default)]
                for prefix, spec in {"": model, "representation.": source}.items()
                for one in describe(spec.settings)
            }
            for window, *values in itertools.product(windows, *axes.values()):
                settings = {key: value for key, value in zip(axes, values, strict=True) if value is not None}
                first, plain = model.name == DEFAULT_MODEL, not settings and window == windows[0]
                rank = (
                    0
                    if plain and (first or added)
                    else 1
                    if first and (not settings or window == windows[0])
                    else 2
                    if plain
                    else 3
                )
                place = len(ranked) if rank == 1 else shuffle.random()  # as declared: the smallest first
                ranked.append((rank, place, Candidate(model.name, source.name, settings, window)))
    return [candidate for *_, candidate in sorted(ranked, key=lambda entry: entry[:2])]


def run_trial(
    candidate: Candidate, config: Config, dataset: Dataset, split_window: int, device: str
) -> tuple[Trial, bytes]:
    """Validate a candidate, and export its validation fit. A failure is a result like any other."""
    from tsedge.training.pipeline import run_training

    try:
        config, dataset = candidate.apply(config, dataset)
        method = choose(config.model, config.representation, config.settings)
        run = run_training(config, method, dataset, None, device, None, trial=split_window)
        if run.record.validation is None:
            return Trial(candidate, "the data is too small to hold any out"), b""
        with tempfile.TemporaryDirectory() as scratch:
            exported = export(run, Path(scratch) / "model.onnx")
    except Exception as error:  # a plugin may raise anything
        return Trial(candidate, " ".join(str(error).split())[:300] or type(error).__name__), b""
    content, scores = (exported.step or exported.windowed).content, run.record.validation
    return Trial(candidate, None, scores.accuracy, scores.macro_f1, len(content) / 1000), content


class Journal:
    """Finished trials on disk, from which an interrupted search resumes. `identity` covers data and options."""

    def __init__(self, folder: Path, identity: str) -> None:
        self.folder, self._identity = folder, identity

    def _path(self, name: str, suffix: str) -> Path:
        return self.folder / f"{hashlib.sha256(f'{self._identity} {name}'.encode()).hexdigest()[:24]}{suffix}"

    def add(self, trial: Trial, content: bytes) -> None:
        name = trial.candidate.name
        replace_files(
            {self._path(name, ".onnx"): content, self._path(name, ".json"): json.dumps(asdict(trial)).encode()}
        )

    def find(self, candidate: Candidate) -> Trial | None:
        """None if the trial has not run, or if its files are damaged, so that it runs again."""
        path = self._path(candidate.name, ".json")
        try:
            trial = from_stored(Trial, json.loads(path.read_bytes()), path)
            if not trial.error:
                read_card(self.file(candidate), path)
        except (FileNotFoundError, ValueError):
            return None
        return trial

    def file(self, candidate: Candidate) -> bytes:
        return self._path(candidate.name, ".onnx").read_bytes()
