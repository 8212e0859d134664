"""One trial of a search: a candidate's validation scores and its exported file."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from tsedge.data.dataset import Dataset
from tsedge.exporting import export
from tsedge.runs.config import Config
from tsedge.searching.candidates import Candidate

BYTES_PER_KB = 1000
_LONGEST_ERROR = 300  # characters


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    error: str | None = None  # why it failed, in which case it has no figures
    accuracy: float = 0.0
    macro_f1: float = 0.0
    size_kb: float = 0.0
    latency_us: float = 0.0  # measured once all trials are over

    def line(self) -> str:
        result = self.error or f"macro F1 {self.macro_f1:.3f}, {self.size_kb:,.0f} kB"
        return f"{self.candidate.name}: {result}"


@dataclass(frozen=True)
class Outcome:
    """What a worker sends back."""

    trial: Trial
    model_file: bytes = b""  # the file that streams


def run_trial(candidate: Candidate, *, config: Config, dataset: Dataset, split_window: int, device: str) -> Outcome:
    """Validate a candidate, and export its validation fit. A failure is a result like any other."""
    from tsedge.training.pipeline import run_validation_only

    try:
        config, dataset = candidate.apply(config, dataset)
        run = run_validation_only(config, dataset, device, split_window)
        scores = run.record.validation if run else None
        if run is None or scores is None:
            return Outcome(Trial(candidate, error="the data is too small to hold any out"))
        with tempfile.TemporaryDirectory() as scratch:
            exported = export(run, Path(scratch) / "model.onnx")
    except Exception as error:  # a plugin may raise anything
        return Outcome(Trial(candidate, error=_in_one_line(error)))
    model_file = (exported.step or exported.windowed).content
    size_kb = len(model_file) / BYTES_PER_KB
    return Outcome(Trial(candidate, error=None, **scores.figures(), size_kb=size_kb), model_file)


def _in_one_line(error: Exception) -> str:
    message = " ".join(str(error).split())
    return message[:_LONGEST_ERROR] or type(error).__name__
