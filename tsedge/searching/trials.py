"""One trial of a search: a candidate's validation scores and its exported file."""

import math
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tsedge.data.dataset import Dataset
from tsedge.errors import one_line
from tsedge.exporting import export
from tsedge.reports.search_page import figure_title
from tsedge.runs.config import Config
from tsedge.searching.candidates import Candidate

BYTES_PER_KB = 1000


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    error: str | None = None  # why it failed, in which case it has no figures
    figures: dict[str, float] = field(default_factory=dict)  # the task's main scores on validation
    merit: float = 0.0  # by which trials are ranked; higher is better
    size_kb: float = 0.0
    latency_us: float = 0.0  # measured once all trials are over

    def line(self) -> str:
        if self.error:
            return f"{self.candidate.name}: {self.error}"
        figures = ", ".join(f"{figure_title(name)} {value:.3f}" for name, value in self.figures.items())
        return f"{self.candidate.name}: {figures}, {self.size_kb:,.0f} kB"


@dataclass(frozen=True)
class TrialResult:
    """What a worker sends back."""

    trial: Trial
    model_file: bytes = b""  # the file that streams


def run_trial(candidate: Candidate, *, config: Config, dataset: Dataset, split_window: int, device: str) -> TrialResult:
    """Validate a candidate, and export its validation fit. A failure is a result like any other."""
    from tsedge.training.pipeline import run_validation_only

    try:
        config, dataset = candidate.apply(config, dataset)
        run = run_validation_only(config, dataset, device, split_window)
        if run is None or run.record.validation is None:
            return TrialResult(Trial(candidate, error="the data is too small to hold any out"))
        scores = run.record.validation
        figures = {name: float(value) for name, value in scores.figures().items()}
        merit = float(scores.merit)
        if not math.isfinite(merit):
            return TrialResult(Trial(candidate, error=f"its score on validation is {merit}"))
        with tempfile.TemporaryDirectory() as scratch:
            exported = export(run, Path(scratch) / "model.onnx")
    except Exception as error:  # a plugin may raise anything
        return TrialResult(Trial(candidate, error=one_line(error) or type(error).__name__))
    model_file = (exported.step or exported.windowed).content
    size_kb = len(model_file) / BYTES_PER_KB
    return TrialResult(Trial(candidate, figures=figures, merit=merit, size_kb=size_kb), model_file)
