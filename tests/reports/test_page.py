"""Pages, as laid out from sections and drawn by matplotlib."""

import os
import re
import subprocess
import sys
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest
from helpers import write

from tsedge.plugin.sections import (
    Cell,
    Facts,
    Gallery,
    Legend,
    Note,
    Plot,
    Section,
    Styled,
    Table,
    Text,
    Tile,
    Tiles,
)
from tsedge.reports.page import render_page
from tsedge.reports.search_page import RankedTrial, search_page

AWKWARD = [
    "<script>alert(1)</script>",
    '<g id="x">',
    "$x_1$ and $\\nothing$",
    "_hidden",
    "歩く वॉक 🚶",
    "a & b --> c",
    "{{ 7 * 7 }}",
    "long" * 200,
]


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(page.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append((self.lasttag, data.strip()))

    def within(self, tag):
        return [text for its_tag, text in self.texts if its_tag == tag and text]


def page_of(*blocks):
    return render_page("title", "heading", [Section("section", blocks)])


def line(axes):
    axes.plot([1, 3, 2])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", AWKWARD, ids=lambda text: text[:12])
def test_users_text_stays_text_in_every_block(text):
    def draw(axes):
        axes.plot([1, 2], gid="line")
        axes.set_xlabel(text)

    blocks = [
        Text(text),
        Note(("", Styled(text, "bold"))),
        Tiles([Tile(text, text, text)]),
        Facts([(text, text)]),
        Table([text, Cell(text)], [[text, text], [Cell(text, swatch="red"), Cell(text, shade=-1)]]),
        Legend([text]),
        Gallery([Plot(draw, caption=text, tooltips={"line": text})]),
    ]
    page = Parsed(render_page(text, text, [Section(text, blocks)]))
    assert [shown for _, shown in page.texts].count(text) == 20
    assert text in page.within("text") and "script" not in page.tags


def test_a_page_refers_to_nothing_outside_itself():
    content = page_of(Plot(line), Plot(lambda axes: axes.imshow(np.eye(3))), Plot(lambda axes: axes.scatter(1, 1)))
    page = Parsed(content)
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert page.tags.count("svg") == 3 and b"://" not in content
    assert links and all(link.startswith(("#", "data:image/png")) for link in links)
    ids = {value for name, value in page.attributes if name == "id"}
    assert set(re.findall(r"url\(#(\w+)\)", content.decode())) <= ids


def test_a_name_that_is_no_text_is_replaced():
    assert b"caf?" in page_of(Text(os.fsdecode(b"caf\xe9")))


def test_cells_are_shaded_by_sign_and_size():
    page = page_of(Table(["", "a", "b", "c"], [["row", Cell("9", shade=0.9), Cell("1", shade=-0.1), "0"]])).decode()
    assert '<td class="good" style="--shade: 0.90;">9</td><td class="bad" style="--shade: 0.10;">1</td><td>0<' in page


def test_a_log_scale_has_plain_numbers():
    page = Parsed(page_of(Plot(lambda axes: axes.loglog([1, 1000], [2, 3]))))
    assert {"10", "100"} <= set(page.within("text")) and not any("$" in text for text in page.within("text"))


def test_a_long_signal_makes_a_small_plot(random):
    assert len(page_of(Plot(lambda axes: axes.plot(random.normal(size=65_536))))) < 100_000


def test_the_users_settings_have_no_effect_and_stay():
    plain = page_of(Plot(line))
    settings = {"text.usetex": True, "lines.linewidth": 9, "svg.image_inline": False, "axes.facecolor": "red"}
    with matplotlib.rc_context(settings):
        before = dict(matplotlib.rcParams.copy())
        assert page_of(Plot(line)) == plain
        assert dict(matplotlib.rcParams.copy()) == before


IN_A_NEW_PROCESS = """
import os, sys
from tsedge.plugin.sections import Plot, Section
from tsedge.reports.page import render_page

assert "matplotlib" not in sys.modules
backend = os.environ.get("MPLBACKEND")
page = render_page("title", "heading", [Section("section", [Plot(lambda axes: axes.plot([1, 3, 2]))])])
sys.stdout.buffer.write(page)
assert "matplotlib.pyplot" not in sys.modules and os.environ.get("MPLBACKEND") == backend
if backend == "pdf":
    assert sys.modules["matplotlib"].get_backend() == "pdf"
"""


def in_a_new_process(folder, **variables):
    command = [sys.executable, "-c", IN_A_NEW_PROCESS]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, check=True)


@pytest.mark.parametrize("backend", ["pdf", "not-installed"])
def test_a_users_setup_changes_nothing_and_brings_no_notice(backend, tmp_path):
    write(tmp_path / "matplotlibrc", "font.family: Absent\ntext.usetex: True\nno.such.key: 1\nlines.linewidth: wide\n")
    unwritable = write(tmp_path / "file", "") / "config"
    result = in_a_new_process(tmp_path, MPLBACKEND=backend, MPLCONFIGDIR=str(unwritable))
    assert result.stderr == b"" and result.stdout == page_of(Plot(line))


def test_a_matplotlibrc_that_matplotlib_cannot_read_costs_only_the_plots(tmp_path):
    write(tmp_path / "matplotlibrc", "# Größe\n".encode("cp1252"))
    result = in_a_new_process(tmp_path)
    assert b"save it as UTF-8" in result.stderr and b"<h2>section" in result.stdout


@pytest.mark.parametrize("max_latency_us", [None, 80, 1e9])
def test_the_search_page_names_every_trial(max_latency_us):
    entries = [
        RankedTrial(
            "large", 0.95, {"accuracy": 0.97, "macro_f1": 0.95}, 900, 2000, within_budget=False, is_winner=False
        ),
        RankedTrial("<small>", 0.9, {"accuracy": 0.92, "macro_f1": 0.9}, 40, 60, within_budget=True, is_winner=True),
    ]
    page = Parsed(search_page(entries, {"broken": "no <module>"}, max_latency_us))
    assert page.within("th")[-3:] == ["1. large", "2. <small>", "broken"]
    assert page.within("td") == [
        *["0.950", "0.970", "900", "2000", "over budget"],
        *["0.900", "0.920", "40", "60", "winner"],
        "failed: no <module>",
    ]
    assert page.within("title")[1:] == ["large", "<small>"]
    assert {"1", "2", "100", "macro F1"} <= set(page.within("text"))
