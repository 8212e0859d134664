"""Models from elsewhere, and int8."""

import dataclasses
import json

import numpy as np
import onnx
import pytest
import torch
from helpers import fails, signal, succeeds, windows_at, write
from torch import nn

import tsedge
from tsedge.exporting import ExportKeywords, ExportOptions
from tsedge.plugin.keras_model import import_keras
from tsedge.read_options import ReadOptions
from tsedge.testing import example_data
from tsedge_exporters.targets.onnx import int8


def network(*tail, classes=3):
    torch.manual_seed(0)
    layers = [nn.Conv1d(3, 8, 5, padding=2), nn.ReLU(), nn.Conv1d(8, 8, 3, dilation=2), nn.AdaptiveAvgPool1d(1)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(8, classes), *tail).eval()


def saved(module, path, shape=(1, 3, 40)):
    """As people export: a batch of one, the newest opset, weights in a second file."""
    torch.onnx.export(module, (torch.zeros(shape),), path, verbose=False)
    return path


def assert_streams_as(path, reference, window=40):
    samples, model = signal("slow", 4 * window), tsedge.load(path)
    decisions = model.stream().push(samples)
    assert model.incremental and decisions
    wanted = reference(windows_at(samples, [decision.index for decision in decisions], window))
    np.testing.assert_allclose([decision.probabilities for decision in decisions], wanted, atol=1e-4)


@pytest.mark.parametrize("tail", [[], [nn.Softmax(1)], [nn.LogSoftmax(1)]], ids=["logits", "softmax", "log-softmax"])
def test_logits_are_never_reported_as_probabilities(tail, tmp_path):
    source, out = saved(network(*tail), tmp_path / "other.onnx"), tmp_path / "out.onnx"
    succeeds(
        "export",
        "--onnx",
        source,
        "--hop",
        8,
        "-o",
        out,
        "--labels",
        "a,b,c",
        "--channel-names",
        "x,y,z",
        "--mean",
        "0,5,-3",
        "--std",
        "2",
    )
    assert_streams_as(
        out, lambda x: network(nn.Softmax(1))((torch.tensor(x) - torch.tensor([[0], [5], [-3]])) / 2).detach()
    )
    card = json.loads(succeeds("inspect", tmp_path / "out.stream.onnx", "--json").stdout)
    assert (card["labels"], card["channels"], card["hop"]) == (["a", "b", "c"], ["x", "y", "z"], 8)
    wrong = "logits" if tail and isinstance(tail[0], nn.Softmax) else "probabilities"
    assert f"--outputs says {wrong}" in fails("export", "--onnx", source, "-o", out, "--outputs", wrong)


def test_one_sigmoid_output_is_two_classes(tmp_path):
    module = network(nn.Sigmoid(), classes=1)
    tsedge.export(saved(module, tmp_path / "other.onnx"), tmp_path / "out.onnx")
    assert_streams_as(tmp_path / "out.onnx", lambda x: (torch.tensor([1, 0]) - module(torch.tensor(x)).detach()).abs())


def test_what_a_foreign_file_leaves_open_or_gets_wrong(recordings, tmp_path):
    source, out = saved(network(), tmp_path / "other.onnx"), tmp_path / "out.onnx"
    for arguments, message in [
        ([source], "say with -o"),
        ([source, "-o", source], "would overwrite the source"),
        ([source, "-o", out, "--labels", "a,b"], "needs 3 different names"),
        ([source, "-o", out, "--window", 50], "takes 40 steps"),
        ([source, "-o", out, "--int8"], "give --data"),
        ([source, "-o", out, "--data", recordings], "classes with --labels"),
        ([write(tmp_path / "junk.onnx", "junk"), "-o", out], "damaged"),
        ([write(tmp_path / "model.h5", "junk"), "-o", out], "cannot export"),
    ]:
        assert message in fails("export", "--onnx", *arguments)
    model = onnx.load(source)
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "time"
    del model.graph.value_info[:]
    onnx.save(model, source)
    assert "give --window" in fails("export", "--onnx", source, "-o", out)
    assert not out.exists()
    assert tsedge.export(source, out, window=64).card.window == 64


def test_an_exported_file_can_be_given_another_hop(run_folder, tmp_path):
    tsedge.export(run_folder / "model.onnx", tmp_path / "out.onnx", hop=5)
    assert_streams_as(tmp_path / "out.stream.onnx", tsedge.load_run(run_folder).predict_proba, 32)
    assert tsedge.load(tmp_path / "out.onnx").hop == 5


def test_keras(tmp_path):
    keras = import_keras()
    keras.utils.set_random_seed(0)
    layers, inputs = keras.layers, keras.Input((40, 3))
    normalisation = layers.Normalization()
    normalisation.adapt(np.random.default_rng(0).normal(2, 3, (8, 40, 3)))
    x = layers.ReLU()(layers.BatchNormalization()(layers.Conv1D(8, 8, padding="same")(normalisation(inputs))))
    x = layers.Add()([x, layers.Conv1D(8, 3, padding="causal", dilation_rate=4, activation="elu")(x)])
    x = layers.SeparableConv1D(6, 3, strides=2, padding="same")(layers.MaxPooling1D(3)(layers.DepthwiseConv1D(3)(x)))
    model = keras.Model(inputs, layers.Dense(4, activation="softmax")(layers.GlobalAveragePooling1D()(x)))
    model.save(tmp_path / "model.keras")
    assert "a part runs" not in succeeds("export", "--onnx", tmp_path / "model.keras", "--hop", 2).stdout
    assert_streams_as(tmp_path / "model.onnx", lambda x: np.asarray(model(x.swapaxes(1, 2))))
    keras.Model(inputs, layers.Lambda(lambda x: x[:, 0])(inputs)).save(tmp_path / "code.keras")
    assert "safe mode refuses" in fails("export", "--onnx", tmp_path / "code.keras")


def test_int8_is_smaller_window_exact_and_guarded(tmp_path, monkeypatch):
    x, y = example_data(3, 40, "abc" * 20)
    run = tsedge.train((x, y), tmp_path / "run", model="fcn", hop=4, settings={"epochs": 8})
    exported = tsedge.export(tmp_path / "run", int8=True)
    weights = sum(parameter.numel() for parameter in run.predictor.parameters())
    assert max(len(exported.step.content), len(exported.windowed.content)) < 4 * weights / 3
    assert "held-out accuracy 100.0% to 100.0% on 15 windows, of the validation fit" in exported.notes[-1]
    model, samples = tsedge.load(exported.path), np.concatenate(x[:5], axis=1).T
    assert "MatMulInteger" in {node.op_type for node in onnx.load_from_string(exported.step.content).graph.node}
    np.testing.assert_allclose(model.predict_proba(x), run.predict_proba(x), atol=0.05)
    streamed = [decision.probabilities for decision in model.stream().push(samples)]
    np.testing.assert_allclose(streamed, model.predict_proba(windows_at(samples, range(40, 201, 4), 40)), atol=1e-3)
    for file in exported.files:
        assert "compiled for its hop" in fails("export", file, "--hop", 2, "-o", tmp_path / "again.onnx")
    all_weights_zero = dataclasses.replace(int8.POLICY, max_product_integer=0.4)
    monkeypatch.setattr(int8, "POLICY", all_weights_zero)
    assert "int8 lowers the accuracy" in fails("export", "--onnx", tmp_path / "run", "--int8")
    assert exported.path.read_bytes() == exported.windowed.content


def test_half_of_the_data_calibrates_a_model_that_brings_no_windows(run_folder, tmp_path):
    card = tsedge.load(run_folder / "model.onnx").card
    x, y = example_data(3, card.window, card.labels * 4)
    options = {"int8": True, "max_loss": 100}
    exported = tsedge.export(run_folder / "model.onnx", tmp_path / "small.onnx", data=(x, y), **options)
    assert f"on {len(y) // 2} windows" in exported.notes[-1]
    # Its weights are only stored in eight bits, and no product computes in them.
    assert "compiled for its hop" in fails("export", exported.path, "-o", tmp_path / "again.onnx")
    with pytest.raises(tsedge.TsedgeError, match="at least two windows"):
        tsedge.export(run_folder / "model.onnx", tmp_path / "small.onnx", data=(x[:1], y[:1]), **options)


def test_a_graph_that_is_frozen_at_one_window_says_so(tmp_path):
    class Squeezed(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = network()

        def forward(self, x):
            return self.inner(x).squeeze()

    tsedge.export(saved(Squeezed().eval(), tmp_path / "other.onnx"), tmp_path / "out.onnx")
    assert_streams_as(tmp_path / "out.onnx", lambda x: network(nn.Softmax(1))(torch.tensor(x)).detach())
    attention = nn.Sequential(nn.TransformerEncoderLayer(40, 2, 8, batch_first=True), nn.Flatten(), nn.Linear(120, 3))
    source = saved(attention.eval(), tmp_path / "attention.onnx")
    assert "dynamic batch axis" in fails("export", source, "-o", tmp_path / "out.onnx")


def test_the_keywords_are_the_options():
    fields = {field.name for kind in (ExportOptions, ReadOptions) for field in dataclasses.fields(kind)}
    assert set(ExportKeywords.__annotations__) == fields - {"reading"}
