"""A benchmark's kept results are served only to the code that they were measured on."""

import itertools
import runpy
import shutil
import subprocess

import pytest
from helpers import ROOT, needs, write


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run([needs(shutil.which("git"), "git"), *identity, *arguments], cwd=root, check=True)


def commit(root):
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message", "A change")


@pytest.fixture
def project(tmp_path):
    write(tmp_path / "tsedge/stream.py", "speed = 1\n")
    write(tmp_path / ".gitignore", "benchmarks/results/\n")
    git(tmp_path, "init", "--quiet")
    commit(tmp_path)
    return tmp_path


@pytest.fixture
def benchmark():
    """Runs a benchmark as a new process would. Its figure is the count of measurements so far."""
    counter = itertools.count(1)

    def run(root):
        remembered = runpy.run_path(ROOT / "benchmarks/cache.py")["remembered"]
        return remembered("figure", lambda: next(counter), root)

    return run


def test_the_same_code_gets_its_result_back(project, benchmark):
    assert benchmark(project) == 1
    write(project / "docs/notes.md", "This moves no figure.")
    assert benchmark(project) == 1


def test_every_change_is_measured_afresh(project, benchmark):
    changes = [
        lambda: write(project / "tsedge/stream.py", "speed = 2\n"),
        lambda: write(project / "tsedge/stream.py", "speed = 3\n"),
        lambda: write(project / "plugins/new model.py", ""),
        lambda: write(project / "plugins/new model.py", "layers = 2\n"),
        lambda: commit(project),
        lambda: git(project, "mv", "tsedge/stream.py", "tsedge/streams.py"),
        lambda: (project / "tsedge/streams.py").unlink(),
        lambda: write(project / "benchmarks/speed.py", "seconds = 2\n"),
    ]
    assert benchmark(project) == 1
    for measurements, change in enumerate(changes, 2):
        change()
        assert benchmark(project) == benchmark(project) == measurements


def test_without_git_nothing_is_served(tmp_path, benchmark, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert [benchmark(tmp_path), benchmark(tmp_path)] == [1, 2]
