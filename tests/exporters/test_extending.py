"""Targets, importers and streaming rules from outside the package."""

import json
import shutil

import numpy as np
import onnx
import pytest
from helpers import add_plugin, fails, succeeds, write
from onnx_networks import Net, small_cnn

import tsedge

TARGET = """
from tsedge.exporting import Exported, Target
from tsedge_exporters.compiler.analysis import analyse
from tsedge_exporters.compiler.planner import make_plan

class Toy(Target):
    suffix = ".toy"

    def companions(self, path):
        return [path.with_suffix(".labels")]

    def wrote(self, content):
        return content.startswith(b"toy")

    def build(self, model, job):
        plan = make_plan(analyse(model.graph), model.card.hop)
        files = {job.output: f"toy {plan.window} {plan.hop}".encode()}
        if plan.hop == 2:
            files[job.output.with_suffix(".labels")] = " ".join(["toy", *model.card.labels]).encode()
        if plan.hop == 3:
            files[job.output.with_name("notes.txt")] = b"toy"
        return Exported(job.output, model.card, files, notes=("a note",))

@tsedge.hookimpl
def tsedge_targets():
    return [tsedge.TargetSpec("toy", "", Toy)]
"""

IMPORTER = """
def load(job):
    import onnx
    import onnxruntime
    from tsedge_exporters.importers.foreign import adopt

    model = onnx.load_from_string(job.file.read_bytes())
    session = onnxruntime.InferenceSession(job.file.read_bytes())
    return adopt(model, lambda x: session.run(None, {"window": x})[0], job)

@tsedge.hookimpl
def tsedge_importers():
    return [tsedge.ImporterSpec("toy", "", load, CLAIM)]
"""

RULES = """
import numpy as np
from tsedge_exporters.compiler.layers import PAD, NotLocal
from tsedge_exporters.compiler.operations import FromInput, Operator

def cumsum(context):
    view = context.view(0)
    axis = view.feature_axis(int(context.constant(1)))
    return context.compute(Operator("CumSum", (FromInput(0), np.array(1 + axis)), ATTRIBUTES), [view])

def lp_pool(context):
    if context.attributes != {"kernel_shape": [3], "pads": [1, 1]}:
        raise NotLocal("has other attributes")
    view = context.view(0)
    times = np.arange(view.length)[:, None] + [-1, 0, 1]
    patches = view.patches(np.where((times < 0) | (times >= view.length), PAD, times))
    return context.compute(Operator("ReduceL2", (FromInput(0), np.array([1])), {"keepdims": 0}), [patches])

def never(context):
    raise AssertionError("the built-in rule comes first")

@tsedge.hookimpl
def tsedge_streaming_rules():
    return [
        tsedge.StreamingRuleSpec("cumsum", "", cumsum, operators=("CumSum",)),
        tsedge.StreamingRuleSpec("lp-pool", "", lp_pool, operators=("LpPool",)),
        tsedge.StreamingRuleSpec("never", "", never, operators=("Relu",)),
    ]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    return lambda name, code: monkeypatch.syspath_prepend(add_plugin(tmp_path / name, name, code))


def test_a_target_writes_its_files_through_the_host(install, run_folder, tmp_path):
    install("toy_target", TARGET)
    run = shutil.copytree(run_folder, tmp_path / "run")
    said = succeeds("export", run, "--target", "toy", "--hop", 2).stdout
    assert said.splitlines() == [f"wrote {run / 'model.toy'}: 0 kB", f"wrote {run / 'model.labels'}: 0 kB", "a note"]
    assert (run / "model.toy").read_text() == "toy 32 2"
    assert (run / "model.labels").read_text().split()[1:] == tsedge.load_run(run).labels
    assert (run / "model.onnx").read_bytes() == (run_folder / "model.onnx").read_bytes()

    assert tsedge.export(run / "model.onnx", run, target="toy", hop=4).path == run / "model.toy"
    assert (run / "model.toy").read_text() == "toy 32 4" and not (run / "model.labels").exists()


def test_a_target_cannot_replace_a_users_file(install, run_folder, tmp_path):
    install("toy_target", TARGET)
    export = ["export", run_folder / "model.onnx", "--target", "toy", "-o"]
    for name in ("first.toy", "second.labels"):
        theirs = write(tmp_path / name, "the user's")
        assert f"{name}, which tsedge did not export" in fails(*export, theirs.with_suffix(".toy"))
        assert theirs.read_text() == "the user's"
    notes = write(tmp_path / "notes.txt", "the user's")
    assert "only its companions" in fails(*export, tmp_path / "third.toy", "--hop", 3)
    assert notes.read_text() == "the user's" and not (tmp_path / "third.toy").exists()


def test_the_choice_of_a_target(install, run_folder, tmp_path):
    install("toy_target", TARGET)
    export = ["export", run_folder / "model.onnx", "-o", tmp_path]
    assert "did you mean 'toy'" in fails(*export, "--target", "toys")
    assert "not both" in fails(*export, "--target", "toy", "--onnx")
    assert "toy has no int8" in fails(*export, "--target", "toy", "--int8")
    assert "model.stream.onnx" in succeeds(*export, "--onnx").stdout


def test_an_importer_is_chosen_by_the_suffix(install, tmp_path):
    install("toy_importer", IMPORTER.replace("CLAIM", "suffixes=('.graph',)"))
    source = write(tmp_path / "model.GRAPH", small_cnn(30).SerializeToString())
    exported = tsedge.export(source, hop=3, labels=["a", "b", "c"])
    assert exported.path == tmp_path / "model.onnx" and exported.step
    assert tsedge.load(exported.path).labels == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("name", "claim", "source", "built_in"),
    [("takes_runs", "runs=True", ".", "run"), ("takes_onnx", "suffixes=('.onnx',)", "model.onnx", "onnx")],
)
def test_two_importers_of_one_source_are_both_named(name, claim, source, built_in, install, run_folder, tmp_path):
    install(name, IMPORTER.replace("CLAIM", claim))
    message = fails("export", run_folder / source, "-o", tmp_path / "out.onnx")
    assert f"toy, from {name}" in message and f"{built_in}, from tsedge-exporters" in message


def test_an_empty_suffix_claims_nothing(install, run_folder, tmp_path):
    install("empty_suffix", IMPORTER.replace("CLAIM", "suffixes=('',)"))
    (broken,) = [item for item in json.loads(succeeds("plugins", "--json").stdout) if item["kind"] == "broken"]
    assert "suffixes of the importer toy" in broken["summary"]
    assert tsedge.export(run_folder, tmp_path / "out.onnx").step
    assert "empty_suffix" in fails("export", write(tmp_path / "model", "junk"), "-o", tmp_path / "out.onnx")


def network_without_rules(path, axis=1):
    net = Net(0, 40)
    net.x = net.add("LpPool", net.add("CumSum", net.x, np.array(axis)), kernel_shape=[3], pads=[1, 1])
    net.residual()
    onnx.save(net.head("ReduceMean"), path)
    return path


def test_streaming_rules_make_more_of_a_graph_stream(install, tmp_path):
    source, out = network_without_rules(tmp_path / "other.onnx"), tmp_path / "out.onnx"
    assert "CumSum has no streaming rule" in tsedge.export(source, out).notes[0]
    install("a_toy_rules", RULES.replace("ATTRIBUTES", "context.attributes"))
    exported = tsedge.export(source, out)
    assert exported.step.difference < 1e-5 and not any("because" in note for note in exported.notes)
    assert "CumSum works across time" in tsedge.export(network_without_rules(source, axis=2), out).notes[0]


def test_a_wrong_streaming_rule_is_caught(install, tmp_path, monkeypatch):
    install("wrong_rules", RULES.replace("ATTRIBUTES", "{'reverse': 1}"))
    monkeypatch.setattr("tsedge_exporters.targets.onnx.pair._TIMING_NOISE", np.inf)  # always the incremental step
    source = network_without_rules(tmp_path / "other.onnx")
    assert "the step graph differs" in fails("export", source, "-o", tmp_path / "out.onnx")
    assert not (tmp_path / "out.onnx").exists()
