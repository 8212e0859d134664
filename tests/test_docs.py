"""The manual's `bash` and `python` blocks are run. A block that starts with a file name in a comment is saved.

`sh` blocks install things or need hardware, and are only read: their `tsedge` commands must parse.
The blocks of each released manual are kept in `stored/`, and are run in the same way.
"""

import re
import shlex
import shutil
import sys

import pytest
from helpers import ROOT, install, signal, succeeds, write, write_csv

from tsedge.cli.main import cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RELEASED_PAGES = sorted((ROOT / "tests/stored").glob("manual-*/*.md"))


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.S | re.M)


def commands(text):
    return [shlex.split(line, comments=True) for line in re.findall(r"^(?:tsedge |pip install \./).*", text, re.M)]


@pytest.mark.parametrize("page", PAGES + RELEASED_PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_page(page, recordings, run_folder, tmp_path, monkeypatch):
    for module in [name for name in sys.modules if name.startswith("tsedge_mine")]:  # another page's version of it
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(recordings, "recordings")
    if page.name == "streaming.md":
        shutil.copytree(run_folder, "run")
    samples = signal("slow", 300, seed=7)
    write_csv(tmp_path / "new.csv", samples)
    for language, text in blocks(page):
        if named := re.match(r"# (\S+\.(toml|py))\n", text):
            write(tmp_path / named[1], text)
        elif language == "python":
            exec(text, {"samples": samples})
        for program, *words in commands(text):
            if language == "sh":
                cli.get_command(None, words[0]).make_context(words[0], words[1:])
            elif program == "pip":
                install(words[1], tmp_path / "site")
                monkeypatch.syspath_prepend(tmp_path / "site")
            elif "<" in words:
                succeeds(*words[:-2], input=(tmp_path / words[-1]).read_text())
            else:
                succeeds(*words)
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()


def test_the_tutorial_is_short():
    files = [text for _, text in blocks(ROOT / "docs/plugins.md") if text.startswith("# tsedge-mine/")]
    assert len(files) == 3 and sum(text.count("\n") for text in files) < 60
