"""Which task, representation and settings a request comes to, and what the plugins are told of their input."""

import pytest
from helpers import add_plugin, write

import tsedge
from tsedge.plugin.inputs import Input
from tsedge.plugin.method import choose
from tsedge.plugin.registry import discover
from tsedge_plugins.models.convnets.fcn import Fcn
from tsedge_plugins.representations.series import Series


@pytest.mark.parametrize(
    ("model", "task", "wanted"),
    [
        (None, None, ("edge-rocket", "classification")),
        (None, "embedding", ("edge-embedder", "embedding")),
        ("siamese", None, ("siamese", "embedding")),
        ("siamese", "classification", ("siamese", "embedding")),
        ("fcn", None, ("fcn", "classification")),
    ],
)
def test_a_model_and_a_task_are_each_others_default(model, task, wanted):
    method = choose(model, None, {}, task)
    assert (method.model.name, method.task.name) == wanted


def test_a_task_that_needs_its_own_models_names_them():
    with pytest.raises(tsedge.TsedgeError, match=r"one of: edge-embedder, siamese$"):
        choose("fcn", None, {}, "embedding")


def test_a_prefix_sends_a_setting_past_the_model():
    method = choose("siamese", "lsh", {"encoder": "attention", "width": 5, "representation.width": 7})
    assert (method.model.settings["width"], method.representation.settings["width"]) == (5, 7)


def test_constructors_know_the_channels_and_the_rate_in_training_and_after_loading(recordings, tmp_path, monkeypatch):
    seen = {Series: [], Fcn: []}
    for kind in seen:

        def construct(self, *arguments, kind=kind, original=kind.__init__):
            seen[kind].append(self.input)
            original(self, *arguments)

        monkeypatch.setattr(kind, "__init__", construct)
    tsedge.train(recordings, tmp_path / "run", model="fcn", window=16, stride=64, settings={"epochs": 1})
    in_training = len(seen[Fcn])
    tsedge.load_run(tmp_path / "run")
    assert 0 < in_training < len(seen[Fcn])
    assert set(seen[Series]) == set(seen[Fcn]) == {Input((3, 16), ("x", "y", "z"), 50, time_axis=1)}


@pytest.mark.parametrize(
    ("model", "settings", "shape", "time_axis", "rate"),
    [
        ("grid-1nn", {"m": 5, "n": 4}, (3, 5, 4), 2, 50 / 8),
        ("attention", {"epochs": 1, "patch": 8, "patch_stride": 2, "contrastive": False}, (13, 64), 0, 25),
    ],
)
def test_a_model_knows_the_time_axis_of_its_representation(model, settings, shape, time_axis, rate, recordings):
    run = tsedge.train(recordings, model=model, window=32, stride=64, settings=settings)
    assert run.predictor.model.input == Input(shape, ("x", "y", "z"), rate, time_axis)


def test_an_embedder_whose_spec_names_no_task_is_refused(recordings, tmp_path, monkeypatch):
    spec = 'tsedge.ModelSpec("lost", "", "tsedge_plugins.models.rocket.edge_embedder:EdgeEmbedder")'
    monkeypatch.syspath_prepend(add_plugin(tmp_path, "lost", f"@tsedge.hookimpl\ndef tsedge_models(): return [{spec}]"))
    with pytest.raises(tsedge.TsedgeError, match=r'its spec needs tasks=\("embedding",\)'):
        tsedge.train(recordings, model="lost")


def test_the_registry_is_built_again_only_for_a_new_package(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    registry = discover()
    write(tmp_path / "output.csv", "")
    assert discover() is registry
    add_plugin(tmp_path, "later", "")
    assert discover() is not registry


def test_a_rate_is_not_guessed_from_a_shorter_time_axis():
    trimmed = Series.create(None, Input((3, 128), rate=50))
    trimmed.shape, trimmed.time_axis = (3, 123), 1
    assert trimmed.model_input().rate is None
    trimmed.samples_per_step = 1
    assert trimmed.model_input().rate == 50


def test_a_model_of_the_wrong_width_is_named(recordings, monkeypatch):
    monkeypatch.setattr(Fcn, "forward", lambda self, x: x.mean(dim=2).repeat(1, 2) + self.head.bias[0])
    with pytest.raises(tsedge.TsedgeError, match=r"fcn must give logits of shape \(batch, 3\)"):
        tsedge.train(recordings, model="fcn", window=16, stride=64, settings={"epochs": 1})
