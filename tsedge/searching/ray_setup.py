"""Starts and stops Ray, and holds every environment variable that tsedge sets for it.

Left alone, Ray listens on all network interfaces, sends usage statistics, and asks the cloud providers' metadata
addresses where it runs. Only the environment turns that off. Ray's processes inherit the variables when they start,
and the caller gets its own environment back once Ray is down.
"""

import contextlib
import logging
import os
import secrets
import site
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from tsedge.errors import TsedgeError

# Despite its name, this is Ray's one switch for binding to loopback alone. Ray reads it when it is first imported,
# and keeps to that for the life of the process.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

NO_STATISTICS = {"RAY_USAGE_STATS_ENABLED": "0"}

_TOKEN_VARIABLES = ("RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH")  # with which the user may give a token

_TUNE = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # the journal is the only record
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # an interrupt ends the search, and the journal resumes it
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # a trial's result is an object, with no metric for Tune to read
}


def quiet_home(folder: Path) -> dict[str, str]:
    """Environment for a head node. Even with statistics off, one asks the cloud providers' metadata addresses
    where it runs, unless its home folder holds a cluster configuration. So it gets a home with an empty one."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(folder),
        "USERPROFILE": str(folder),  # the same on Windows
        "PYTHONUSERBASE": site.getuserbase(),  # packages that are installed in the real home can still be imported
    }


@cache
def _own_token() -> str:
    """The secret that admits a process to a Ray on this machine. Ray would keep its own in the passing home folder and
    remember it beyond that folder's end, so that a second search in this process could not start."""
    return secrets.token_hex()


@contextlib.contextmanager
def running_ray(address: str | None, scratch: Path) -> Iterator[Any]:
    """The module `ray`, connected to the cluster at `address` or else to a new one on this machine."""
    variables = _TUNE | NO_STATISTICS
    if address is None or address.startswith(("127.", "localhost")):
        variables |= LOOPBACK
    if address is None and not any(os.environ.get(name) for name in _TOKEN_VARIABLES):
        variables["RAY_AUTH_TOKEN"] = _own_token()
    with _environment(variables):
        import ray

        imported_without_loopback = ray._private.ray_constants.ENABLE_RAY_CLUSTER
        if ray.is_initialized() or (address is None and imported_without_loopback):
            raise TsedgeError("Ray is already in use in this process; search in another, or pass a cluster's address")
        _connect(ray, address, scratch)
        try:
            yield ray
        finally:
            ray.shutdown()


def _connect(ray: Any, address: str | None, scratch: Path) -> None:
    quietly = {"log_to_driver": False, "logging_level": logging.CRITICAL}
    try:
        if address:
            ray.init(address, **quietly)
        else:
            with _environment(quiet_home(scratch)):
                ray.init("local", include_dashboard=False, **quietly)
    except (ConnectionError, ValueError) as error:
        place = f"reach the Ray cluster at {address}" if address else "start Ray on this machine"
        raise TsedgeError(f"cannot {place}: {error}") from None


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """With these variables set. What Ray itself sets meanwhile, such as its own debugger, is undone as well."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
