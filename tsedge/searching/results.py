"""Writes what a search found: search.json for programs, and search.html for people."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from tsedge.reports.search_page import Entry, search_page
from tsedge.searching.selection import Budget
from tsedge.searching.trials import Trial
from tsedge.storage.files import replace_files


def write_results(folder: Path, trials: Sequence[Trial], winner: Trial, budget: Budget) -> None:
    results = {"budget": asdict(budget), "winner": asdict(winner), "trials": [asdict(trial) for trial in trials]}
    replace_files(
        {
            folder / "search.json": json.dumps(results, indent=1).encode(),
            folder / "search.html": _page(trials, winner, budget),
        }
    )


def _page(trials: Sequence[Trial], winner: Trial, budget: Budget) -> bytes:
    working = [trial for trial in trials if not trial.error]
    working.sort(key=lambda trial: trial.macro_f1, reverse=True)
    entries = [
        Entry(
            name=trial.candidate.name,
            figures={"macro F1": trial.macro_f1, "accuracy": trial.accuracy},
            latency_us=trial.latency_us,
            size_kb=trial.size_kb,
            within_budget=budget.allows(trial.latency_us, trial.size_kb),
            is_winner=trial is winner,
        )
        for trial in working
    ]
    failures = {trial.candidate.name: trial.error for trial in trials if trial.error}
    return search_page(entries, failures, budget.latency_us)
