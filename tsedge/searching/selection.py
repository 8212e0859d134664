"""Times the trials' files, and picks the best trial within the budget."""

from collections.abc import Sequence
from dataclasses import replace

from tsedge.errors import TsedgeError
from tsedge.runtime.bench import decider, race
from tsedge.runtime.model import ExportedModel, Graph
from tsedge.searching.budget import Budget
from tsedge.searching.journal import Journal
from tsedge.searching.trials import Trial

TIMING_SECONDS = 0.3  # for each file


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
    measured = [trial for trial in trials if not trial.error or trial.is_ruled_out]
    if not measured:
        raise TsedgeError(f"every trial failed; the first: {trials[0].error}")
    within_budget = [trial for trial in measured if trial.is_within(budget)]
    if not within_budget:
        raise TsedgeError(
            f"none of {len(measured)} trials fits the budget: {_least_costs(measured)}. "
            "They are kept for another try, with another budget"
        )
    return max(within_budget, key=lambda trial: (trial.merit, -trial.latency_us))


def _least_costs(trials: Sequence[Trial]) -> str:
    costs = []
    if working := [trial for trial in trials if not trial.error]:
        fastest = min(trial.latency_us for trial in working)
        smallest = min(trial.size_kb for trial in working)
        costs.append(f"the fastest takes {fastest:.0f} µs, the smallest {smallest:.0f} kB")
    if footprints := [trial.footprint for trial in trials if trial.footprint]:
        flash_kb = min(footprint.flash_kb for footprint in footprints)
        ram_kb = min(footprint.ram_kb for footprint in footprints)
        costs.append(f"in C, each takes at least {flash_kb:,.1f} kB of flash and {ram_kb:,.1f} kB of RAM")
    return "; ".join(costs)
