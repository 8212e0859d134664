"""`tsedge.search`: the most accurate model within a budget of latency and size."""

import json
import logging
import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Data, Dataset
from tsedge.data.windows import cut, in_seconds
from tsedge.errors import TsedgeError
from tsedge.exporting import check_replaceable, export
from tsedge.plugin.method import choose
from tsedge.reports import plots
from tsedge.runs.config import Config
from tsedge.runs.folder import claim
from tsedge.runs.record import scratch_folder
from tsedge.runtime.bench import decider, race
from tsedge.runtime.model import ExportedModel, Graph
from tsedge.searching import cluster
from tsedge.searching.trials import Candidate, Journal, Trial, candidates, run_trial
from tsedge.storage.files import replace_files, scratch_in
from tsedge.training.api import configure, load_data

if TYPE_CHECKING:
    from tsedge.runs.run import Run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Budget:
    latency_us: float | None
    size_kb: float | None

    def allows(self, latency_us: float, size_kb: float) -> bool:
        return latency_us <= (self.latency_us or math.inf) and size_kb <= (self.size_kb or math.inf)


def search(
    data: Data,
    output: str | PathLike[str],
    *,
    test: Data | None = None,
    max_latency_us: float | None = None,
    max_size_kb: float | None = None,
    time_limit: float | str = "10min",
    models: Sequence[str] = (),
    trials: int | None = None,
    address: str | None = None,
    device: str = "auto",
    force: bool = False,
    **options: Any,
) -> "Run":
    """Write the winner to `output` as an ordinary run, with its ONNX files. `options` are those of `train`."""
    folder = Path(output)
    budget = Budget(max_latency_us, max_size_kb)
    seconds = in_seconds("time-limit", time_limit)
    config = configure(data, test, None, options)
    with claim(folder, force):
        check_replaceable(folder / "model.onnx")
        dataset, held_out = load_data(config, data, test)
        windows = _windows(config, dataset)
        wanted = candidates(models, windows, config.seed)[:trials]
        identity = dataset.digest(config.seed, config.folds, dataset.hop, windows)
        journal = Journal(scratch_folder(folder, "search"), identity)
        if waiting := _waiting(wanted, journal):
            work = partial(run_trial, config=config, dataset=dataset, split_window=max(windows), device=device)
            cluster.run_all(work, waiting, journal, seconds, address, device != "cpu")
        # Ray is down by now, so nothing runs beside the timings.
        done = _timed([trial for candidate in wanted if (trial := journal.find(candidate))], journal)
        winner = _winner(done, budget)
        log.info(
            "the winner of %d trials: %s, %.0f µs, %.0f kB",
            len(done),
            winner.candidate.name,
            winner.latency_us,
            winner.size_kb,
        )
        run = _train_winner(winner, config, dataset, held_out, device, folder)
        _export_winner(run, budget)
        _write_results(folder, done, winner, budget)
        shutil.rmtree(journal.folder)
    return run


def _waiting(wanted: list[Candidate], journal: Journal) -> list[Candidate]:
    """The candidates that are still to be tried, in order."""
    earlier = [journal.find(candidate) for candidate in wanted]
    # What failed may have lacked a GPU, an extra or a node, so it gets another try, after all that is new.
    waiting = [candidate for candidate, trial in zip(wanted, earlier, strict=True) if not trial]
    waiting += [trial.candidate for trial in earlier if trial and trial.error]
    if len(waiting) < len(wanted):
        log.info("resuming after %d trials", len(wanted) - len(waiting))
    return waiting


def _train_winner(
    winner: Trial, config: Config, dataset: Dataset, held_out: Corpus | None, device: str, folder: Path
) -> "Run":
    from tsedge.training.pipeline import run_training

    config, dataset = winner.candidate.apply(config, dataset)
    method = choose(config.model, config.representation, config.settings)
    return run_training(config, method, dataset, held_out, device, folder)


def _export_winner(run: "Run", budget: Budget) -> None:
    exported = export(run)
    final = exported.step or exported.windowed
    size_kb = len(final.content) / 1000
    if not budget.allows(final.decision_us, size_kb):
        log.warning(
            "fitted on all the data, the winner is over the budget: it takes %.0f µs and %.0f kB",
            final.decision_us,
            size_kb,
        )


def _windows(config: Config, dataset: Dataset) -> list[int]:
    """The default window, then half and twice that where every class still has windows."""
    if config.window or dataset.corpus.whole:
        return [dataset.window]
    others = [size for size in (dataset.window // 2, dataset.window * 2) if size >= 8]
    return [dataset.window, *(size for size in others if cut(dataset.corpus, size, size).class_counts().min() >= 8)]


def _timed(trials: list[Trial], journal: Journal) -> list[Trial]:
    """The files take turns, so that a busy moment costs none of them its place."""
    working = [trial.candidate for trial in trials if not trial.error]
    times = race({one.name: decider(ExportedModel(Graph(journal.file(one)))) for one in working}, 0.3)
    return [one if one.error else replace(one, latency_us=times[one.candidate.name].median_us) for one in trials]


def _winner(trials: list[Trial], budget: Budget) -> Trial:
    working = [trial for trial in trials if not trial.error]
    if not working:
        raise TsedgeError(
            f"every trial failed; the first: {trials[0].error}" if trials else "no trial finished; raise --time-limit"
        )
    fitting = [trial for trial in working if budget.allows(trial.latency_us, trial.size_kb)]
    if not fitting:
        raise TsedgeError(
            f"none of {len(working)} trials fits the budget: "
            f"the fastest takes {min(one.latency_us for one in working):.0f} µs, "
            f"the smallest {min(one.size_kb for one in working):.0f} kB. They are kept for another try, with any budget"
        )
    return max(fitting, key=lambda trial: (trial.macro_f1, -trial.latency_us))


def _write_results(folder: Path, trials: list[Trial], winner: Trial, budget: Budget) -> None:
    results = {"budget": asdict(budget), "winner": asdict(winner), "trials": list(map(asdict, trials))}
    with scratch_in(folder) as scratch:
        _write_page(scratch / "search.html", trials, winner, budget)
        page = (scratch / "search.html").read_bytes()
    replace_files({folder / "search.json": json.dumps(results, indent=1).encode(), folder / "search.html": page})


def _write_page(path: Path, trials: list[Trial], winner: Trial, budget: Budget) -> None:
    working = sorted((trial for trial in trials if not trial.error), key=lambda trial: -trial.macro_f1)
    latencies = np.array([trial.latency_us for trial in working] + [budget.latency_us or winner.latency_us])
    scores = np.array([trial.macro_f1 for trial in working])
    xs, ys = (
        plots.scaled(np.log(latencies), plots.WIDTH, 15).round(1),
        (2 * plots.HEIGHT - plots.scaled(scores, 2 * plots.HEIGHT, 15)).round(1),
    )
    plots.render(
        "search.html",
        path,
        points=[
            (x, y, trial, budget.allows(trial.latency_us, trial.size_kb))
            for x, y, trial in zip(xs, ys, working, strict=False)
        ],
        failed=[trial for trial in trials if trial.error],
        winner=winner,
        limit=xs[-1] if budget.latency_us else None,
        x_ticks=zip(
            np.linspace(xs.min(), xs.max(), 5),
            (f"{value:,.0f} µs" for value in np.geomspace(latencies.min(), latencies.max(), 5)),
            strict=True,
        ),
        y_ticks=zip(
            np.linspace(ys.max(), ys.min(), 5),
            (f"{value:.3f}" for value in np.linspace(scores.min(), scores.max(), 5)),
            strict=True,
        ),
    )
