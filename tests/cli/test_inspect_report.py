"""`tsedge inspect --report`: the file, and where it may be written."""

import json
import re
import subprocess
import sys
from html import unescape

import numpy as np
import pytest
from helpers import fails, signal, succeeds, write, write_csv


@pytest.fixture
def data(tmp_path):
    for label in ("slow", "fast"):
        write_csv(tmp_path / "data" / label / "take.csv", signal(label, 100)[:, :1], header="time_s,x")
    return tmp_path / "data"


def without(modules, *arguments):
    program = f"import sys; sys.modules.update(dict.fromkeys({modules})); from tsedge.cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)


def test_json_has_its_fixed_keys_and_is_the_same_beside_a_report(data, tmp_path):
    printed = succeeds("inspect", data, "--json", "--report", tmp_path / "a.html").stdout
    assert printed == succeeds("inspect", data, "--json").stdout
    assert json.loads(printed).items() >= {"channels": ["x"], "rate": 50, "recordings": 2, "samples": 200}.items()
    assert (tmp_path / "a.html").read_text().count("<svg") == 5


def test_names_and_warnings_stay_text_and_nothing_is_loaded(tmp_path):
    names = ["<script>a", "$\\nothing$ 歩く", "<em>$x_1$"]
    for label, kind in zip(names[:2], ("slow", "fast"), strict=True):
        write_csv(tmp_path / "data" / label / "<i>.csv", signal(kind, 100)[:, :1], header=f"time_s,{names[2]}")
    write_csv(tmp_path / "data" / names[0] / "<u>.csv", signal("slow", 9, seed=1)[:, :1], header=f"time_s,{names[2]}")
    result = succeeds("inspect", tmp_path / "data", "--window", 32, "--report", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert not re.search(r"<script|<u>|<i>|<em>", page)
    assert all(name in unescape(page) for name in names)
    assert "gives no window" in result.stderr and result.stderr.removeprefix("warning: ").strip() in unescape(page)
    assert all(target.startswith(("#", "data:")) for target in re.findall(r'(?:href="|src="|url\()(.{5})', page))


def test_data_that_cannot_be_trained_on_gets_its_page_and_fails(data, tmp_path):
    message = fails("inspect", data, "--window", 500, "--report", tmp_path / "a.html")
    assert message == fails("inspect", data, "--window", 500)
    assert message.removeprefix("Error: ") in unescape((tmp_path / "a.html").read_text())


def test_only_an_unedited_report_is_replaced(data, tmp_path):
    report = tmp_path / "a.html"
    succeeds("inspect", data, "--report", report)
    first = report.read_bytes()
    succeeds("inspect", data, "--window", 20, "--report", report)
    assert report.read_bytes() != first
    for content in (b"<p>mine</p>", first.replace(b"</h1>", b"</h1>my notes"), first + b"my notes"):
        write(report, content)
        assert "would overwrite" in fails("inspect", data, "--report", report)
        assert report.read_bytes() == content


def test_a_report_never_takes_the_place_of_data(data, tmp_path):
    recording = data / "slow" / "take.csv"
    before = recording.read_bytes()
    (tmp_path / "soft.html").symlink_to(recording)
    (tmp_path / "dangling.html").symlink_to(data / "slow" / "new.csv")
    (tmp_path / "hard.html").hardlink_to(recording)
    for report, why in [
        (recording, "must end in .html"),
        (data, "is a folder"),
        (tmp_path / "soft.html", "is a link"),
        (tmp_path / "dangling.html", "is a link"),
        (tmp_path / "hard.html", "would overwrite"),
    ]:
        assert why in fails("inspect", data, "--report", report)
    assert recording.read_bytes() == before and list(recording.parent.iterdir()) == [recording]


def test_reports_in_the_data_folder_change_nothing(data, tmp_path):
    folder = tmp_path / "parts"
    write_csv(folder / "test" / "slow" / "take.csv", signal("slow", 100))
    data.rename(folder / "train")
    before = succeeds("inspect", folder).output
    succeeds("inspect", folder, "--report", folder / "my_train.html")
    for place in ("test.html", "pages/a.html", "train/a.html", "train/pages/a.html", "train/slow/a.html"):
        write(folder / place, (folder / "my_train.html").read_bytes())
    assert succeeds("inspect", folder).output == before


def test_a_run_or_a_model_is_refused(tmp_path):
    write(tmp_path / "run" / "run.json", "{}")
    assert "is a run, whose report is" in fails("inspect", tmp_path / "run", "--report", tmp_path / "a.html")
    assert "is a model" in fails("inspect", tmp_path / "model.onnx", "--report", tmp_path / "a.html")
    assert not (tmp_path / "a.html").exists()


def test_it_needs_no_torch_and_names_its_extra_before_reading(data, tmp_path):
    assert without(["torch", "onnx", "scipy"], "inspect", data, "--report", tmp_path / "a.html").returncode == 0
    refused = without(["matplotlib", "jinja2"], "inspect", tmp_path / "absent", "--report", tmp_path / "b.html")
    assert refused.stderr.endswith('pip install "tsedge-kit[train]"\n')


def test_the_page_of_noise_in_many_classes_and_channels_is_small(tmp_path, random):
    np.savez(tmp_path / "noise.npz", X=random.normal(size=(36, 13, 300)), y=np.repeat(list("abcdefghijkl"), 3))
    succeeds("inspect", tmp_path / "noise.npz", "--report", tmp_path / "a.html")
    assert (tmp_path / "a.html").stat().st_size < 1_700_000  # the rest of 2 MB is for whole recordings
