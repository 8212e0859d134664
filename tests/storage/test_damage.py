"""A stored file that is damaged is refused, and one from a newer tsedge asks for an upgrade."""

import json
import os
import shutil
import subprocess

import onnx
import pytest
import torch
from helpers import ROOT, fails, needs, signal, succeeds, write, write_csv

import tsedge
from tsedge.fitting import checkpoint
from tsedge.searching.budget import Budget
from tsedge.searching.candidates import Candidate
from tsedge.searching.journal import Journal
from tsedge.searching.trials import Trial
from tsedge.storage.card import FORMAT
from tsedge.storage.onnx_file import CHECKSUM_KEY

FORMAT_1 = ROOT / "tests/stored/format-1"
BLOCK = 4096


def zeroed(content, start):
    return content[:start] + bytes(len(content[start : start + BLOCK])) + content[start + BLOCK :]


def damage(path):
    content = path.read_bytes()
    return write(path, zeroed(content, len(content) // 2))


def zero_weights(path):
    model = onnx.load(path)
    weights = [tensor for tensor in model.graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT]
    largest = max(weights, key=lambda tensor: len(tensor.raw_data))
    largest.raw_data = zeroed(largest.raw_data, 0)
    onnx.save(model, path)


def add_key(fields, place):
    for key in place:
        fields = fields[key]
    fields["from_the_future"] = 1


def with_card(source, target, change):
    model = onnx.load(source)
    card = json.loads(model.metadata_props[0].value)
    change(card)
    model.metadata_props[0].value = json.dumps(card)
    onnx.save(model, target)
    return target


def change_json(path, change):
    fields = json.loads(path.read_bytes())
    change(fields)
    write(path, json.dumps(fields))


@pytest.fixture
def run(run_folder, tmp_path):
    return shutil.copytree(run_folder, tmp_path / "run")


@pytest.mark.parametrize("name", ["model.onnx", "model.stream.onnx"])
def test_zeros_anywhere_in_a_model_are_refused(run, name):
    content = (run / name).read_bytes()
    for start in range(0, len(content) - 1, 1000):
        if zeroed(content, start) == content:
            continue
        write(run / name, zeroed(content, start))
        with pytest.raises(tsedge.TsedgeError, match=f"{name} is damaged"):
            tsedge.load(run / "model.onnx")


def test_a_changed_weight_is_refused_and_cannot_be_exported_again(run, tmp_path):
    zero_weights(run / "model.onnx")
    assert "checksum does not match" in fails("inspect", run / "model.onnx")
    assert "checksum does not match" in fails("export", run / "model.onnx", "--hop", 2, "-o", tmp_path / "new.onnx")
    assert not (tmp_path / "new.onnx").exists()
    succeeds("export", run)
    assert tsedge.load(run / "model.onnx").incremental


def test_the_c_program_refuses_a_changed_weight(run, tmp_path):
    prefix = needs(os.environ.get("ONNXRUNTIME_PREFIX"), "ONNXRUNTIME_PREFIX, where onnxruntime-cpp is installed")
    flags = [f"-I{prefix}/include/onnxruntime{folder}" for folder in ("", "/core/session")]
    flags += [f"-L{prefix}/lib", "-lonnxruntime", f"-Wl,-rpath,{prefix}/lib"]
    subprocess.run(["cc", ROOT / "deploy/stream.c", *flags, "-o", tmp_path / "stream"], check=True)

    def stream(model):
        return subprocess.run([tmp_path / "stream", model], input="", capture_output=True, text=True)

    assert stream(run / "model.stream.onnx").returncode == stream(FORMAT_1 / "rocket/model.stream.onnx").returncode == 0
    zero_weights(run / "model.stream.onnx")
    refused = stream(run / "model.stream.onnx")
    assert refused.returncode == 1 and "checksum does not match" in refused.stderr


def test_a_card_may_be_edited_but_the_checksum_not_dropped(model_file, tmp_path):
    renamed = with_card(model_file, tmp_path / "a.onnx", lambda card: card.update(labels=["a", "b", "c"]))
    assert tsedge.load(renamed).labels == ["a", "b", "c"]
    model = onnx.load(renamed)
    assert model.metadata_props.pop().key == CHECKSUM_KEY
    onnx.save(model, renamed)
    assert "damaged" in fails("inspect", renamed)


@pytest.mark.parametrize("name", ["run.json", "weights.safetensors", "validation.safetensors", "windows.safetensors"])
def test_zeros_in_a_run_are_refused(run, name, tmp_path):
    data = write_csv(tmp_path / "new.csv", signal("slow", 100))
    damage(run / name)
    for arguments in (["inspect", run], ["predict", run, data], ["export", run]):
        assert f"{name} is damaged" in fails(*arguments)


def test_a_run_with_damaged_weights_can_be_repeated(run, run_folder):
    damage(run / "weights.safetensors")
    succeeds("train", "--config", run, "-o", run, "--force")
    assert tsedge.load_run(run).card == tsedge.load_run(run_folder).card


def test_the_weights_of_a_format_1_run_are_checked_against_its_model_id(tmp_path):
    run = shutil.copytree(FORMAT_1 / "rocket", tmp_path / "run")
    damage(run / "weights.safetensors")
    assert "weights.safetensors is damaged" in fails("predict", run, FORMAT_1 / "new.csv")


def test_zeros_in_an_enrolment_are_refused(tmp_path):
    run = shutil.copytree(FORMAT_1 / "embedder", tmp_path / "run")
    damage(next(run.glob("*.enrolled.json")))
    assert "enrolled.json is damaged" in fails("inspect", run / "model.onnx")


def test_a_damaged_checkpoint_is_not_resumed_from(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "MIN_SECONDS_BETWEEN_SAVES", 0)
    slot = checkpoint.CheckpointFile(tmp_path / "stage")
    slot.save(lambda: {"weights": torch.ones(BLOCK)}, final=False)
    assert slot.load()["weights"].sum() == BLOCK
    damage(tmp_path / "stage")
    assert slot.load() == {}


@pytest.mark.parametrize("suffix", ["json", "onnx"])
def test_a_damaged_trial_is_run_again(model_file, tmp_path, suffix):
    journal, trial = Journal(tmp_path, "data", Budget(None, None)), Trial(Candidate("edge-rocket", "raw", {}, 32))
    journal.add(trial, model_file.read_bytes())
    assert journal.find(trial.candidate) == trial
    damage(next(tmp_path.glob(f"*.{suffix}")))
    assert journal.find(trial.candidate) is None


@pytest.mark.parametrize(
    "change",
    [
        lambda card: add_key(card, []),
        lambda card: add_key(card, ["events"]),
        lambda card: add_key(card, ["state", 0]),
        lambda card: card.update(kind="spectrum"),
        lambda card: card.update(format=FORMAT + 1),
    ],
)
def test_a_newer_card_asks_for_an_upgrade(model_file, tmp_path, change):
    newer = with_card(model_file, tmp_path / "newer.onnx", change)
    for arguments in (["inspect", newer], ["export", newer, "-o", tmp_path / "out.onnx"]):
        said = fails(*arguments)
        assert "upgrade tsedge" in said and "damaged" not in said


@pytest.mark.parametrize(
    "change",
    [
        lambda record: add_key(record, []),
        lambda record: add_key(record, ["config", "reading"]),
        lambda record: add_key(record, ["card", "events"]),
        lambda record: add_key(record, ["method", "model", "settings"]),
        lambda record: record["card"].update(format=FORMAT + 1),
        lambda record: record.update(format=99),
    ],
)
def test_a_newer_run_asks_for_an_upgrade(run, change):
    change_json(run / "run.json", change)
    said = fails("export", run)
    assert "upgrade tsedge" in said and "damaged" not in said


def test_a_newer_enrolment_asks_for_an_upgrade(tmp_path):
    run = shutil.copytree(FORMAT_1 / "embedder", tmp_path / "run")
    change_json(next(run.glob("*.enrolled.json")), lambda fields: add_key(fields, []))
    assert "upgrade tsedge" in fails("inspect", run / "model.onnx")


@pytest.mark.parametrize("source", ["rocket", "rocket/model.onnx"])
def test_format_1_is_exported_in_the_current_format(source, tmp_path):
    exported = tsedge.export(FORMAT_1 / source, tmp_path / "model.onnx")
    cards = [tsedge.load(tmp_path / name).card for name in ("model.onnx", "model.stream.onnx")]
    assert [card.format for card in (exported.card, *cards)] == [FORMAT] * 3
