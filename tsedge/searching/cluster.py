"""Runs trials on Ray Tune."""

import contextlib
import io
import logging
import os
import site
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from tsedge.errors import TsedgeError
from tsedge.searching.trials import Candidate, Journal, Trial

log = logging.getLogger(__name__)

_TUNE = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # an interrupt ends the search, and the journal resumes it
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
}
# Despite its name, this is Ray's one switch for binding to loopback alone. It is read at import.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
NO_STATISTICS = {"RAY_USAGE_STATS_ENABLED": "0"}


def quiet_home(folder: Path) -> dict[str, str]:
    """Environment for a head node. Even with statistics off, one asks the cloud providers' metadata addresses
    where it runs, unless its home folder holds a cluster configuration. So it gets a home with an empty one."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return {"HOME": str(folder), "USERPROFILE": str(folder), "PYTHONUSERBASE": site.getuserbase()}


def _start(address: str | None, scratch: Path) -> Any:
    os.environ.update(_TUNE | NO_STATISTICS)
    if address is None or address.startswith(("127.", "localhost")):
        os.environ.update(LOOPBACK)
    import ray

    if ray.is_initialized() or (address is None and ray._private.ray_constants.ENABLE_RAY_CLUSTER):
        raise TsedgeError("Ray is already in use in this process; search in another, or pass a cluster's address")
    local = {} if address else {"include_dashboard": False}
    try:
        with mock.patch.dict(os.environ, {} if address else quiet_home(scratch)):
            ray.init(address or "local", log_to_driver=False, logging_level=logging.CRITICAL, **local)
    except (ConnectionError, ValueError) as error:
        raise TsedgeError(f"cannot reach the Ray cluster at {address}: {error}") from None
    return ray


def run_all(
    work: Callable[[Candidate], tuple[Trial, bytes]],
    waiting: Sequence[Candidate],
    journal: Journal,
    seconds: float,
    address: str | None,
    use_gpu: bool,
) -> None:
    """Run candidates in order until time is up. One whose worker dies is tried again elsewhere."""
    # Ray also counts cards that torch cannot use, and would then run one trial at a time, on the CPU.
    # This machine's torch says nothing about a cluster's cards.
    if use_gpu and address is None:
        from tsedge.fitting.devices import cuda_problem

        use_gpu = cuda_problem() is None
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as scratch:
        warnings.simplefilter("ignore")
        ray = _start(address, Path(scratch))
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # Tune prints tables, however quiet it is told to be
                _tune(ray, work, waiting, journal, seconds, use_gpu, scratch)
        finally:
            ray.shutdown()


def _tune(
    ray: Any,
    work: Callable[[Candidate], tuple[Trial, bytes]],
    waiting: Sequence[Candidate],
    journal: Journal,
    seconds: float,
    use_gpu: bool,
    scratch: str,
) -> None:
    from ray import tune

    def trainable(config: dict[str, int], work: Any) -> dict[str, Any]:
        return {"outcome": [work(waiting[config["number"]])]}

    class Collect(tune.Callback):  # type: ignore[misc]
        def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **_: Any) -> None:
            outcome, content = result.pop("outcome")[0]
            journal.add(outcome, content)
            log.info(
                "%s: %s",
                outcome.candidate.name,
                outcome.error or f"macro F1 {outcome.macro_f1:.3f}, {outcome.size_kb:,.0f} kB",
            )

        def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
            journal.add(Trial(waiting[trial.config["number"]], "its worker kept dying"), b"")

    gpu = int(use_gpu and ray.cluster_resources().get("GPU", 0) > 0)
    tune.Tuner(
        tune.with_resources(tune.with_parameters(trainable, work=work), {"cpu": 1, "gpu": gpu}),
        param_space={"number": tune.grid_search(list(range(len(waiting))))},
        tune_config=tune.TuneConfig(
            time_budget_s=seconds,
            reuse_actors=True,
            max_concurrent_trials=max(1, int(ray.cluster_resources()["GPU" if gpu else "CPU"])),
        ),
        run_config=tune.RunConfig(
            "search", scratch, failure_config=tune.FailureConfig(max_failures=2), callbacks=[Collect()], verbose=0
        ),
    ).fit()
