"""Other people's plugins: the examples, installed for real, and broken ones."""

import json
import subprocess
import sys

import pytest
from helpers import ROOT, add_plugin, fails, install, json_lines, succeeds

from tsedge import testing
from tsedge.plugin.registry import discover


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    for name in ("tsedge-recurrence", "tsedge-keras-cnn"):
        install(ROOT / "examples" / name, target)
    return target


@pytest.mark.parametrize(
    "choice",
    [["--model", "tiny-tcn"], ["--model", "cnn", "--representation", "recurrence"]],
    ids=lambda choice: choice[-1],
)
def test_an_example_trains_exports_and_runs_without_its_plugin(choice, examples, recordings, tmp_path, monkeypatch):
    run = tmp_path / "run"
    with monkeypatch.context() as patch:
        patch.syspath_prepend(examples)
        succeeds("train", recordings, "-o", run, "--window", 32, "--set", "epochs=6", *choice)
        said = succeeds("export", "--onnx", run).stdout
    assert "tiny-tcn" not in choice or ("model.stream.onnx" in said and "a part runs" not in said)
    decisions = json_lines(succeeds("stream", run / "model.onnx", recordings / "fast" / "sub_0.csv").stdout)
    assert {decision["label"] for decision in decisions} == {"fast"}
    assert "pip install tsedge-recurrence" in fails("evaluate", run, recordings)


def test_the_examples_conform(examples, monkeypatch):
    monkeypatch.syspath_prepend(examples)
    assert testing.check_model("tiny-tcn").step
    assert testing.check_model("keras-cnn").step
    assert testing.check_representation("recurrence", {"size": 12}).windowed


def test_broken_plugins_are_named_and_stop_nothing_else(recordings, tmp_path, monkeypatch):
    add_plugin(tmp_path, "a_imports", "import no_such_module")
    add_plugin(tmp_path, "b_misspells", "@tsedge.hookimpl\ndef tsedge_modles(): return []")
    add_plugin(
        tmp_path, "c_reuses", "@tsedge.hookimpl\ndef tsedge_models(): return [tsedge.ModelSpec('fcn', '', 'x:y')]"
    )
    add_plugin(tmp_path, "d_returns", "@tsedge.hookimpl\ndef tsedge_models(): return ['fcn']")
    add_plugin(
        tmp_path,
        "e_works",
        "@tsedge.hookimpl\ndef tsedge_commands(): return [click.Command('hello', callback=lambda: print('hi'))]",
    )
    monkeypatch.syspath_prepend(tmp_path)
    broken = " ".join(
        f"{item['name']} {item['summary']}"
        for item in json.loads(succeeds("plugins", "--json").stdout)
        if item["kind"] == "broken"
    )
    assert all(
        word in broken
        for word in ("a_imports", "no_such_module", "b_misspells", "tsedge_modles", "c_reuses", "d_returns")
    )
    assert "a_imports" in succeeds("plugins").stdout
    assert "both c_reuses (c_reuses) and tsedge-models" in fails(
        "train", recordings, "-o", tmp_path / "run", "--model", "fcn"
    )
    assert succeeds("hello").stdout == "hi\n"
    succeeds("train", recordings, "-o", tmp_path / "run", "--set", "kernels=22")


def test_the_registry_is_built_once_and_follows_the_import_path(tmp_path, monkeypatch):
    def commands():
        return [entry.name for entry in discover().of_kind("command")]

    def add_command(name):
        add_plugin(tmp_path, name, f"@tsedge.hookimpl\ndef tsedge_commands(): return [click.Command('{name}')]")

    assert discover() is discover()
    add_command("first_added")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        assert commands() == ["first_added"]
        add_command("second_added")
        assert commands() == ["first_added", "second_added"]
    assert commands() == []


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("old_hook", "@tsedge.hookimpl\ndef tsedge_exporters(): return [tsedge.ExporterSpec('mine', '', 'x:y')]"),
        ("old_import", "from tsedge import ExporterSpec"),
    ],
)
def test_a_plugin_with_an_exporter_is_told_what_to_write(name, code, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(add_plugin(tmp_path, name, code))
    (broken,) = [item for item in json.loads(succeeds("plugins", "--json").stdout) if item["kind"] == "broken"]
    assert broken["name"] == name
    assert "ImporterSpec from tsedge_importers" in broken["summary"] and "TargetSpec" in broken["summary"]


def test_looking_for_plugins_imports_nothing_heavy():
    program = "import sys; from tsedge.plugin.registry import discover; discover(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
