"""What Ray finds in its environment when it starts. A stand-in takes Ray's place."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tsedge.errors import TsedgeError
from tsedge.searching.ray_setup import running_ray


class StandIn:
    def __init__(self, error=None, listens_everywhere=False):
        self.error, self.environment, self.running = error, None, False
        self._private = SimpleNamespace(ray_constants=SimpleNamespace(ENABLE_RAY_CLUSTER=listens_everywhere))

    def is_initialized(self):
        return self.running

    def init(self, address, **options):
        self.environment, self.options = dict(os.environ), options
        os.environ["SET_BY_RAY"] = "1"
        if self.error:
            raise self.error
        self.running = True

    def shutdown(self):
        self.running = False


def test_a_local_ray_is_private_whatever_the_user_has_set(monkeypatch, tmp_path):
    ray = StandIn()
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "1")
    before = dict(os.environ)
    with running_ray(None, tmp_path):
        assert os.environ.get("HOME") == before.get("HOME") and os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
    assert ray.environment["RAY_USAGE_STATS_ENABLED"] == ray.environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert Path(ray.environment["HOME"], "ray_bootstrap_config.yaml").exists() and not ray.options["include_dashboard"]
    assert not ray.running and dict(os.environ) == before


def test_the_users_own_token_is_kept(monkeypatch, tmp_path):
    ray = StandIn()
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setenv("RAY_AUTH_TOKEN", "mine")
    with running_ray(None, tmp_path):
        assert ray.environment["RAY_AUTH_TOKEN"] == "mine"


@pytest.mark.parametrize(
    ("ray", "address", "message"),
    [
        (StandIn(listens_everywhere=True), None, "already in use"),
        (StandIn(ConnectionError("refused")), "127.0.0.1:1", "cannot reach the Ray cluster at 127.0.0.1:1: refused"),
        (StandIn(ValueError("no memory")), None, "cannot start Ray on this machine: no memory"),
    ],
)
def test_a_refusal_leaves_the_environment_as_it_was(ray, address, message, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "ray", ray)
    before = dict(os.environ)
    with pytest.raises(TsedgeError, match=message), running_ray(address, tmp_path):
        pass
    assert not ray.running and dict(os.environ) == before
