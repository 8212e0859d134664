"""Where `export --c` writes, what it replaces, and what it prints."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import ROOT, fails, succeeds, write

import tsedge
from tsedge.errors import TsedgeError
from tsedge.exporting import Exported, Footprint
from tsedge.runs.folder import replace_run
from tsedge.storage import library_file
from tsedge_exporters.importers import from_onnx
from tsedge_exporters.targets.c import files
from tsedge_exporters.targets.c.interface.sources import MARK
from tsedge_exporters.targets.c.target import CTarget

STORED = ROOT / "tests/stored/format-1"
FOOTPRINT = Footprint(flash_bytes=31_240, ram_bytes=9_800, multiply_adds=1000)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STORED / "network/model.onnx", "net.onnx")


@pytest.fixture
def no_generator(monkeypatch):
    """The target's files with next to no content, which is quick."""

    def build(self, model, job):
        text = f"/* {MARK} */\n{job.options.name} {model.card.model_id}".encode()
        contents = dict.fromkeys([files.header_path(job.output), job.output, files.cmake_path(job.output)], text)
        if job.options.build:
            description = library_file.Description("", "", {}, 0, "", ())
            contents[files.library_path(job.output)] = library_file.pack(b"", description)
        return Exported(job.output, model.card, contents, footprint=FOOTPRINT)

    monkeypatch.setattr(CTarget, "build", build)


@pytest.fixture
def no_import(monkeypatch):
    monkeypatch.setattr(from_onnx, "load", lambda job: pytest.fail("the refusal must come before the slow work"))


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("options", "main_file"),
    [
        ([], "net_c/model.c"),
        (["-o", "new/v1.2", "--name", "taps"], "new/v1.2/taps.c"),
        (["-o", "src/taps.c"], "src/taps.c"),
        (["-o", "src/taps.c", "--name", "taps", "--target", "c"], "src/taps.c"),
    ],
)
def test_where_the_files_go(options, main_file, no_generator):
    succeeds("export", "--c", "net.onnx", *options)
    path = Path(main_file)
    assert names(path.parent) == ["CMakeLists.txt", path.name, f"{path.stem}.h"]
    assert f"\n{path.stem} " in path.read_text()


def test_names_share_a_folder_and_a_stale_library_goes(no_generator):
    for name in ("a", "b"):
        tsedge.export("net.onnx", "out", target="c", name=name, build=True)
    tsedge.export("net.onnx", "out", target="c", name="a")
    assert names("out") == ["CMakeLists.txt", "a.c", "a.h", "b.c", "b.h", "b.so"]


def test_the_users_cmake_file_stays(no_generator):
    theirs = write(Path("out/CMakeLists.txt"), f"project(mine)\n# {MARK}")
    assert "CMakeLists" not in succeeds("export", "--c", "net.onnx", "-o", "out").stdout
    assert theirs.read_text().startswith("project(mine)")


@pytest.mark.parametrize("name", ["model.c", "model.h", "model.so"])
def test_no_file_of_the_users_is_replaced_or_removed(name, no_import):
    write(Path("out") / name, f"mine\n{MARK}")
    assert "tsedge did not export" in fails("export", "--c", "net.onnx", "-o", "out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--c", "-o", "notes"], "notes is a file"),
        (["--c", "-o", "notes/inner"], "notes is a file"),
        (["--c", "-o", "model.h"], "-o names a folder"),
        (["--c", "-o", "net.onnx"], "-o names a folder"),
        (["--c", "-o", "a.c", "--name", "b"], "give -o a folder"),
        (["--c", "-o", "my-model.c"], "cannot be the name"),
        (["--c", "--name", "../up"], "cannot begin a name"),
        (["--c", "--name", ""], "cannot begin a name"),
        (["--c", "--onnx"], "--onnx or --c, not both"),
        (["--c", "--target", "onnx"], "--c or --target, not both"),
        (["--name", "model", "-o", "a.onnx"], "only the C target takes --name"),
        (["--build", "-o", "a.onnx"], "without --build, or with --c"),
    ],
)
def test_bad_options_are_refused_at_once(options, message, no_import):
    write(Path("notes"), "mine")
    assert message in fails("export", "net.onnx", *options)
    assert names(".") == ["net.onnx", "notes"]


def test_the_footprint_is_per_second_where_the_rate_is_known():
    card = replace(tsedge.load("net.onnx").card, hop=8, sample_rate=100)
    flash, ram, work = FOOTPRINT.lines(card)
    assert "31.2 kB" in flash and "9.8 kB" in ram and "12,500 per second at 100 Hz" in work
    assert FOOTPRINT.lines(replace(card, sample_rate=None))[-1] == "multiply-adds: 1,000 per decision"


def test_an_export_beside_recordings_is_no_data(recordings, no_generator):
    data = shutil.copytree(recordings, "data")
    before = succeeds("inspect", data).output
    tsedge.export("net.onnx", "data/out", target="c")
    assert succeeds("inspect", data).output == before


def test_a_new_run_sets_aside_the_c_of_the_earlier_one(no_generator):
    run = Path(shutil.copytree(STORED / "network", "run"))
    tsedge.export("net.onnx", run / "c", target="c", build=True)
    tsedge.export("net.onnx", run, target="c", name="top")
    tsedge.export("net.onnx", run / "both", target="c", name="own")
    tsedge.export(STORED / "rocket/model.onnx", run / "both", target="c", name="other")
    write(run / "c/main.c", tsedge.load("net.onnx").card.model_id)
    before = names(run)
    with replace_run(run) as staged:
        shutil.copy(STORED / "rocket/run.json", staged)
    assert [name for name in names(run / "earlier-1") if not name.endswith(".onnx")] == [
        *["CMakeLists.txt", "both/own.c", "both/own.h"],
        *["c/CMakeLists.txt", "c/model.c", "c/model.h", "c/model.so", "top.c", "top.h"],
    ]
    staying = ["both/CMakeLists.txt", "both/other.c", "both/other.h", "c/main.c", "run.json"]
    assert sorted(set(before) & set(names(run))) == staying


def test_a_run_is_exported_into_its_folder_unless_it_was_replaced_meanwhile(monkeypatch):
    """With the real generator, whose header must name the model for a later run to set it aside."""
    run = Path(shutil.copytree(STORED / "network", "run"))
    monkeypatch.setenv("CC", "absent-cc")
    loaded = tsedge.load_run(run)
    exported = tsedge.export(loaded, target="c")
    assert exported.path.samefile("run/c/model.c") and loaded.card.model_id in (run / "c/model.h").read_text()
    assert "could not be checked" in exported.notes[0]

    shutil.copy(STORED / "rocket/run.json", run)
    with pytest.raises(TsedgeError, match="another training has replaced the run"):
        tsedge.export(loaded, target="c")
