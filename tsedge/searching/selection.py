"""Times the trials' files, and picks the best trial within the budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tsedge.errors import TsedgeError
from tsedge.runtime.bench import decider, race
from tsedge.runtime.model import ExportedModel, Graph
from tsedge.searching.journal import Journal
from tsedge.searching.trials import Trial

TIMING_SECONDS = 0.3  # for each file


@dataclass(frozen=True)
class Budget:
    latency_us: float | None
    size_kb: float | None

    def allows(self, latency_us: float, size_kb: float) -> bool:
        fast_enough = not self.latency_us or latency_us <= self.latency_us
        small_enough = not self.size_kb or size_kb <= self.size_kb
        return fast_enough and small_enough


def with_latencies(trials: Sequence[Trial], journal: Journal) -> list[Trial]:
    """The files take turns, so that a busy moment costs none of them its place."""
    deciders = {}
    for trial in trials:
        if not trial.error:
            model = ExportedModel(Graph(journal.model_file(trial.candidate)))
            deciders[trial.candidate.name] = decider(model)
    latencies = race(deciders, TIMING_SECONDS)
    return [
        trial if trial.error else replace(trial, latency_us=latencies[trial.candidate.name].median_us)
        for trial in trials
    ]


def pick_winner(trials: Sequence[Trial], budget: Budget) -> Trial:
    """The best score within the budget. Of equal scores, the fastest."""
    if not trials:
        raise TsedgeError("no trial finished; raise --time-limit")
    working = [trial for trial in trials if not trial.error]
    if not working:
        raise TsedgeError(f"every trial failed; the first: {trials[0].error}")
    within_budget = [trial for trial in working if budget.allows(trial.latency_us, trial.size_kb)]
    if not within_budget:
        fastest = min(trial.latency_us for trial in working)
        smallest = min(trial.size_kb for trial in working)
        raise TsedgeError(
            f"none of {len(working)} trials fits the budget: the fastest takes {fastest:.0f} µs, "
            f"the smallest {smallest:.0f} kB. They are kept for another try, with any budget"
        )
    return max(within_budget, key=lambda trial: (trial.merit, -trial.latency_us))
