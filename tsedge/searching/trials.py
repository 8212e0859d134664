"""One trial of a search: a candidate's validation scores and its exported file."""

import math
from dataclasses import dataclass, field

from tsedge.data.dataset import Dataset
from tsedge.errors import one_line
from tsedge.exporting import BYTES_PER_KB, Footprint, footprint_of, trial_export
from tsedge.reports.search_page import figure_title
from tsedge.runs.config import Config
from tsedge.searching.budget import Budget
from tsedge.searching.candidates import Candidate


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    error: str | None = None  # why it failed, in which case it has no figures
    figures: dict[str, float] = field(default_factory=dict)  # the task's main scores on validation
    merit: float = 0.0  # by which trials are ranked; higher is better
    size_kb: float = 0.0
    latency_us: float = 0.0  # measured once all trials are over
    footprint: Footprint | None = None  # of its C export, in a search for a microcontroller

    @property
    def is_ruled_out(self) -> bool:
        """Whether it was not trained, since a rough fit had shown it to be too large. `error` then says so."""
        return bool(self.error and self.footprint)

    def is_within(self, budget: Budget) -> bool:
        return not self.error and budget.allows(self.latency_us, self.size_kb, self.footprint)

    def serves(self, budget: Budget) -> bool:
        """Whether all is known that a search with this budget asks, if the trial is from one with another."""
        if self.footprint and self.is_ruled_out:
            return budget.rules_out(self.footprint)
        return bool(self.error or self.footprint) or not budget.is_for_microcontroller

    def line(self) -> str:
        if self.error:
            return f"{self.candidate.name}: {self.error}"
        figures = ", ".join(f"{figure_title(name)} {value:.3f}" for name, value in self.figures.items())
        in_c = f"; in C, {self.footprint.summary()}" if self.footprint else ""
        return f"{self.candidate.name}: {figures}, {self.size_kb:,.0f} kB{in_c}"


@dataclass(frozen=True)
class TrialResult:
    """What a worker sends back."""

    trial: Trial
    model_file: bytes = b""  # the file that streams


def run_trial(
    candidate: Candidate, *, config: Config, dataset: Dataset, split_window: int, budget: Budget, device: str
) -> TrialResult:
    """Validate a candidate, and export its validation fit. A failure is a result like any other."""
    from tsedge.training.pipeline import run_validation_only

    try:
        config, dataset = candidate.apply(config, dataset)
        rough = _rough_footprint(config, dataset, device) if budget.is_for_microcontroller else None
        if rough and budget.rules_out(rough):
            reason = f"not trained, since it would take about {rough.summary()}"
            return TrialResult(Trial(candidate, error=reason, footprint=rough))
        run = run_validation_only(config, dataset, device, split_window)
        if run is None or run.record.validation is None:
            return TrialResult(Trial(candidate, error="the data is too small to hold any out"))
        scores = run.record.validation
        figures = {name: float(value) for name, value in scores.figures().items()}
        merit = float(scores.merit)
        if not math.isfinite(merit):
            return TrialResult(Trial(candidate, error=f"its score on validation is {merit}"))
        exported = trial_export(run, with_footprint=budget.is_for_microcontroller)
    except Exception as error:  # a plugin may raise anything
        return TrialResult(Trial(candidate, error=one_line(error) or type(error).__name__))
    model_file = (exported.step or exported.windowed).content
    size_kb = len(model_file) / BYTES_PER_KB
    trial = Trial(candidate, figures=figures, merit=merit, size_kb=size_kb, footprint=exported.footprint)
    return TrialResult(trial, model_file)


def _rough_footprint(config: Config, dataset: Dataset, device: str) -> Footprint | None:
    """None for a model that cannot be fitted on a few windows. Only its real trial shows its size."""
    from tsedge.training.pipeline import rough_fit

    try:
        run = rough_fit(config, dataset, device)
    except Exception:  # a plugin may raise anything
        return None
    return footprint_of(run)
