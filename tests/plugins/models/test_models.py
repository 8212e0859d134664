"""Every model conforms, on every representation that it takes."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import needs, write

import tsedge
from tsedge import testing
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import ANY_TASK
from tsedge_exporters.targets.c.toolchain import find_compiler

REGISTRY = discover()
PAIRS = [
    (model.name, source.name, {})
    for model in REGISTRY.all(tsedge.ModelSpec)
    for source in REGISTRY.all(tsedge.RepresentationSpec)
    if source.yields in model.accepts
]
VARIANTS = [
    ("grid-1nn", "grid", {"metric": "gmdtw", "m": 4, "n": 5}),
    ("siamese", "series", {"encoder": "s-cnn", "mining": "hard"}),
    ("disjoint-cnn", "series", {"depth": 4, "head": "dense", "wiring": "shipped", "filters": 8}),
    ("attention", "lsh", {"contrastive": False, "projection": "uniform", "layers": 1}),
]
WHOLE_WINDOW = {"grid"}


@pytest.mark.parametrize(("model", "representation", "settings"), PAIRS + VARIANTS, ids=str)
def test_conformance_and_export_to_c(model, representation, settings, tmp_path):
    exported = testing.check_model(model, representation, settings)
    assert (exported.step is None) == (representation in WHOLE_WINDOW)
    if representation == "series" and model not in ("mlstm-fcn", "mc-cnn"):
        assert not any("a part runs" in note for note in exported.notes)

    needs(find_compiler(), "a C compiler")
    in_c = tsedge.export(write(tmp_path / "model.onnx", exported.windowed.content), target="c")
    assert "and checked" in in_c.notes[0]


@pytest.mark.parametrize("spec", REGISTRY.all(tsedge.ModelSpec), ids=lambda spec: spec.name)
def test_a_network_takes_any_task_unless_it_changes_its_linear_output(spec):
    ends_in_a_linear_head = spec.load().forward is tsedge.Network.forward
    assert (ANY_TASK in spec.tasks) == ends_in_a_linear_head


def test_listing_models_and_representations_imports_no_torch():
    program = "import sys, tsedge_plugins.models, tsedge_plugins.representations; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_two_cases_are_enough_to_train_on():
    x, y = testing.example_data(labels="ab")
    run = tsedge.train((x, y), model="s-cnn", settings={"epochs": 60})
    assert run.record.validation is None
    assert run.predict(x) == ["a", "b"]


def test_the_checks_catch_weights_in_a_plain_list(monkeypatch):
    class Forgetful(tsedge.Network):
        def __init__(self, settings, shape, classes):
            super().__init__(settings, shape, classes)
            self.hidden, self.head = [torch.nn.Linear(shape[1], 1)], torch.nn.Linear(shape[0], classes)

        def body(self, x):
            return self.hidden[0](x)[..., 0]

    monkeypatch.setattr("tsedge_plugins.models.convnets.fcn.Fcn", Forgetful)
    with pytest.raises(AssertionError, match="loading changes the model"):
        testing.check_model("fcn")


def test_training_leaves_the_callers_random_state_alone():
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    tsedge.train(testing.example_data(), settings={"kernels": 24})
    assert torch.equal(torch.get_rng_state(), before[0])
    assert np.array_equal(np.random.get_state()[1], before[1])
