"""`tsedge.search`: the most accurate model within a budget of latency, size, flash and RAM."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Data, Dataset
from tsedge.data.lengths import in_seconds
from tsedge.errors import TsedgeError
from tsedge.exporting import BYTES_PER_KB, Footprint, check_replaceable, export
from tsedge.options import SearchKeywords
from tsedge.runs.config import Config
from tsedge.runs.folder import claim
from tsedge.runs.record import scratch_folder
from tsedge.searching import cluster
from tsedge.searching.budget import Budget
from tsedge.searching.candidates import candidates, common_task, window_lengths
from tsedge.searching.journal import Journal
from tsedge.searching.results import write_results
from tsedge.searching.selection import pick_winner, with_latencies
from tsedge.searching.trials import Trial, run_trial
from tsedge.storage.export_files import C_TARGET
from tsedge.training.api import configure, load_data

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from tsedge.runs.run import Run

log = logging.getLogger(__name__)


def search(
    data: Data,
    output: str | PathLike[str],
    *,
    test: Data | None = None,
    max_latency_us: float | None = None,
    max_size_kb: float | None = None,
    max_flash_kb: float | None = None,
    max_ram_kb: float | None = None,
    time_limit: float | str = "10min",
    models: str | Sequence[str] = (),
    trials: int | None = None,
    address: str | None = None,
    device: str = "auto",
    force: bool = False,
    **options: "Unpack[SearchKeywords]",
) -> "Run":
    """Write the winner to `output` as an ordinary run, with its ONNX files, and for a budget of flash or RAM its C.

    `models` are the only ones to try. `options` are those of `train`, other than what the search chooses.
    """
    folder = Path(output)
    budget = Budget(latency_us=max_latency_us, size_kb=max_size_kb, flash_kb=max_flash_kb, ram_kb=max_ram_kb)
    seconds = in_seconds("time-limit", time_limit)
    model_names = [models] if isinstance(models, str) else models
    config = configure(data, test, None, options)
    _refuse_what_is_searched(config)
    task = common_task(config.task, model_names)
    config = replace(config, task=task.name)

    with claim(folder, force):
        check_replaceable(folder)
        if budget.is_for_microcontroller:
            check_replaceable(folder, C_TARGET)
        dataset, held_out = load_data(config, data, test)
        windows = window_lengths(config, dataset)
        wanted = candidates(task, model_names, windows, config.seed, small=budget.is_for_microcontroller)[:trials]
        identity = dataset.digest(task.name, config.seed, config.folds, dataset.hop, windows)
        journal = Journal(scratch_folder(folder, "search"), identity, budget)

        waiting = journal.still_to_try(wanted)
        if len(waiting) < len(wanted):
            log.info("resuming after %d trials", len(wanted) - len(waiting))
        if waiting:
            work = partial(
                run_trial, config=config, dataset=dataset, split_window=max(windows), budget=budget, device=device
            )
            cluster.run_all(work, waiting, journal, seconds=seconds, address=address, device=device)

        # Ray is down by now, so nothing runs beside the timings.
        finished = with_latencies(journal.trials_of(wanted), journal)
        winner = pick_winner(finished, budget)
        costs = _costs(winner.latency_us, winner.size_kb, winner.footprint)
        log.info("the winner of %d trials: %s, %s", len(finished), winner.candidate.name, costs)

        run = _train_winner(winner, config, dataset, held_out, device, folder)
        _export_winner(run, budget)
        write_results(folder, finished, winner, budget)
        shutil.rmtree(journal.folder)
    return run


def _refuse_what_is_searched(config: Config) -> None:
    if config.model or config.representation or config.settings:
        raise TsedgeError(
            "a search chooses the model, the representation and the settings; to try only some models, "
            'give models=["NAME", ...]'
        )


def _train_winner(
    winner: Trial, config: Config, dataset: Dataset, held_out: Corpus | None, device: str, folder: Path
) -> "Run":
    from tsedge.training.pipeline import run_training

    config, dataset = winner.candidate.apply(config, dataset)
    return run_training(config, dataset, held_out, device, folder)


def _export_winner(run: "Run", budget: Budget) -> None:
    exported = export(run)
    final = exported.step or exported.windowed
    size_kb = len(final.content) / BYTES_PER_KB
    footprint = None
    if budget.is_for_microcontroller:
        in_c = export(run, target=C_TARGET)
        footprint = in_c.footprint
        for line in in_c.lines():
            log.info("%s", line)
    if not budget.allows(final.decision_us, size_kb, footprint):
        costs = _costs(final.decision_us, size_kb, footprint)
        log.warning("fitted on all the data, the winner is over the budget: %s", costs)


def _costs(latency_us: float, size_kb: float, footprint: Footprint | None) -> str:
    in_c = f"; in C, {footprint.summary()}" if footprint else ""
    return f"{latency_us:.0f} µs, {size_kb:.0f} kB{in_c}"
