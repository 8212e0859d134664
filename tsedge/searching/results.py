"""Writes what a search found: search.json for programs, and search.html for people."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tsedge.exporting import Footprint
from tsedge.reports.search_page import RankedTrial, search_page
from tsedge.searching.budget import Budget
from tsedge.searching.trials import Trial
from tsedge.storage.files import replace_files


def write_results(folder: Path, trials: Sequence[Trial], winner: Trial, budget: Budget) -> None:
    results = {
        "budget": asdict(budget),
        "winner": _as_json(winner, winner.figures, budget),
        "trials": [_as_json(trial, winner.figures, budget) for trial in trials],
    }
    replace_files(
        {
            folder / "search.json": json.dumps(results, indent=1).encode(),
            folder / "search.html": _page(trials, winner, budget),
        }
    )


def _as_json(trial: Trial, figure_names: Iterable[str], budget: Budget) -> dict[str, Any]:
    """Every trial has the same keys. One that failed has 0 for each number."""
    fields = {
        "candidate": asdict(trial.candidate),
        "error": trial.error,
        **{name: trial.figures.get(name, 0.0) for name in figure_names},
        "size_kb": trial.size_kb,
        "latency_us": trial.latency_us,
    }
    if budget.is_for_microcontroller:
        footprint = trial.footprint or Footprint(flash_bytes=0, ram_bytes=0, multiply_adds=0)
        fields |= {"flash_kb": footprint.flash_kb, "ram_kb": footprint.ram_kb}
    return fields


def _page(trials: Sequence[Trial], winner: Trial, budget: Budget) -> bytes:
    working = [trial for trial in trials if not trial.error]
    working.sort(key=lambda trial: trial.merit, reverse=True)
    entries = [
        RankedTrial(
            name=trial.candidate.name,
            merit=trial.merit,
            figures=trial.figures,
            latency_us=trial.latency_us,
            size_kb=trial.size_kb,
            within_budget=trial.is_within(budget),
            is_winner=trial is winner,
            flash_kb=trial.footprint.flash_kb if trial.footprint else None,
            ram_kb=trial.footprint.ram_kb if trial.footprint else None,
        )
        for trial in working
    ]
    failures = {trial.candidate.name: trial.error for trial in trials if trial.error and not trial.is_ruled_out}
    ruled_out = {trial.candidate.name: trial.error for trial in trials if trial.error and trial.is_ruled_out}
    return search_page(entries, failures, budget.latency_us, ruled_out)
