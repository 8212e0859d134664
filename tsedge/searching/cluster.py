"""Runs trials on Ray Tune."""

import contextlib
import io
import logging
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tsedge.searching.candidates import Candidate
from tsedge.searching.journal import Journal
from tsedge.searching.ray_setup import running_ray
from tsedge.searching.trials import Trial, TrialResult

log = logging.getLogger(__name__)

Work = Callable[[Candidate], TrialResult]

_RETRIES = 2  # of a trial whose worker dies


def run_all(
    work: Work, waiting: Sequence[Candidate], journal: Journal, *, seconds: float, address: str | None, device: str
) -> None:
    """Run candidates in order until time is up. One whose worker dies is tried again elsewhere."""
    gpus_allowed = may_use_gpus(device, address)
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as scratch:
        warnings.simplefilter("ignore")
        # Tune prints tables, however quiet it is told to be.
        with running_ray(address, Path(scratch)) as ray, contextlib.redirect_stdout(io.StringIO()):
            from ray import tune

            resources = ray.cluster_resources()
            gpus = resources.get("GPU", 0) if gpus_allowed else 0
            at_once = max(1, int(gpus or resources["CPU"]))
            tuner = tune.Tuner(
                tune.with_resources(_trainable(work, waiting), {"cpu": 1, "gpu": 1 if gpus else 0}),
                param_space={"number": tune.grid_search(list(range(len(waiting))))},
                tune_config=tune.TuneConfig(time_budget_s=seconds, reuse_actors=True, max_concurrent_trials=at_once),
                run_config=tune.RunConfig(
                    name="search",
                    storage_path=scratch,
                    failure_config=tune.FailureConfig(max_failures=_RETRIES),
                    callbacks=[_recorder(waiting, journal)],
                    verbose=0,
                ),
            )
            tuner.fit()


def may_use_gpus(device: str, address: str | None) -> bool:
    """Ray also counts cards that torch cannot use, and would then run one trial at a time, on the CPU."""
    if device == "cpu":
        return False
    if address is not None:
        return True  # this machine's torch says nothing about a cluster's cards
    from tsedge.fitting.devices import cuda_problem

    return cuda_problem() is None


def _trainable(work: Work, waiting: Sequence[Candidate]) -> Any:
    """What a worker runs. As a parameter, `work` and the data within it are sent to each node only once."""
    from ray import tune

    def trainable(config: dict[str, int], work: Work) -> dict[str, TrialResult]:
        return {"outcome": work(waiting[config["number"]])}

    return tune.with_parameters(trainable, work=work)


def _recorder(waiting: Sequence[Candidate], journal: Journal) -> Any:
    """A callback that puts each trial into the journal as it ends. To Tune, `trial` is its own record of one."""
    from ray import tune

    class Recorder(tune.Callback):  # type: ignore[misc]
        def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **_: Any) -> None:
            outcome = result.pop("outcome")  # or Tune would keep every model file
            journal.add(outcome.trial, outcome.model_file)
            log.info("%s", outcome.trial.line())

        def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
            candidate = waiting[trial.config["number"]]
            journal.add(Trial(candidate, error="its worker kept dying"), b"")

    return Recorder()
