"""What classification and embedding put on a report, from decisions that are written out here."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import signal, write_csv
from matplotlib.colors import to_hex
from plots import drawn

import tsedge
from tsedge.data.windows import cut
from tsedge.plugin.sections import PALETTE, Cell, Styled
from tsedge.runtime.decision import Decision
from tsedge.tasks.classification import report as classification
from tsedge.tasks.embedding import report as embedding
from tsedge.tasks.lookup import task_of
from tsedge.tasks.results import Predictions, Results
from tsedge.training.api import configure, load_data

WINDOW = 10
FAST, SLOW = PALETTE[:2]


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    """Four of a recording of `fast`, then four of one of `slow`."""
    folder = tmp_path_factory.mktemp("data")
    for label in ("fast", "slow"):
        write_csv(folder / label / "one.csv", signal(label, 4 * WINDOW))
    dataset, _ = load_data(configure(folder, None, None, {"window": WINDOW}))
    return cut(dataset.corpus, WINDOW, WINDOW)


@pytest.fixture(scope="module")
def card(run_folder):
    return replace(tsedge.load_run(run_folder).card, labels=("fast", "slow"), window=WINDOW)


def results_of(windows, card, chances_of_slow, step=WINDOW):
    """A chance of None stands for a window that gets no label."""
    decisions = []
    for chance in chances_of_slow:
        if chance is None:
            decisions.append(Decision(0, None, np.array([0.0, 1.0])))
        else:
            decisions.append(Decision(0, "slow" if chance > 0.5 else "fast", np.array([1 - chance, chance])))
    predictions = Predictions(windows, decisions, step)
    scores = task_of(card).score(predictions, card, with_events=False)
    return Results(card, scores, predictions, of_test_data=True, training=windows, outputs=None)


def blocks_of(title, results):
    (section,) = [one for one in classification.sections(results) if one.title.startswith(title)]
    return section.blocks


def bands(plot):
    """The colour in each quarter of a timeline, of the truth and of the prediction."""
    pixels = np.asarray(drawn(plot).images[0].get_array())
    middles = pixels.shape[1] * np.array([1, 3, 5, 7]) // 8
    return [[to_hex(pixel / 255) if pixel[3] else None for pixel in pixels[row, middles]] for row in (0, -1)]


def test_the_confusion_matrix_counts_windows_without_a_label(windows, card):
    (table,) = blocks_of("Confusion", results_of(windows, card, [0, 0, 0.8, None, 1, 1, 1, 1]))
    assert table.header[1:] == ["fast", "slow", Cell(Styled("no label", "italic"))]
    assert table.rows == [
        ["fast", Cell("2", shade=0.5), Cell("1", shade=-0.25), Cell("1", shade=-0.25)],
        ["slow", "·", Cell("4", shade=1), "·"],
    ]


def test_timelines_show_truth_and_answers_worst_first(windows, card):
    worst, flawless = blocks_of("Truth", results_of(windows, card, [0, 0, 0, 0, 1, 0.2, None, 1]))[-1].plots
    assert worst.caption.startswith("slow/one.csv") and worst.caption.endswith("accuracy 0.500")
    assert bands(worst) == [[SLOW] * 4, [SLOW, FAST, None, SLOW]]
    assert bands(flawless) == [[FAST] * 4] * 2


def test_a_timeline_is_blank_where_there_are_no_windows(windows, card):
    (plot,) = blocks_of("Truth", results_of(windows[np.array([0, 1, 3])], card, [0, 0, 0]))[-1].plots
    assert bands(plot) == [[FAST, FAST, None, FAST]] * 2


def test_the_most_confident_mistakes_come_first_with_their_signal(windows, card):
    legend, gallery = blocks_of("Worst", results_of(windows, card, [None, 0.7, 0, 0, 1, 1, 0.1, 1]))
    assert [plot.caption[1:] for plot in gallery.plots] == [
        (" taken for ", Styled("fast", "bold"), " at 90%. slow/one.csv, after 20 valid samples"),
        (" taken for ", Styled("slow", "bold"), " at 70%. fast/one.csv, after 10 valid samples"),
        (" given no label. fast/one.csv",),
    ]
    assert legend.names == ("x", "y", "z")
    np.testing.assert_array_equal([line.get_ydata() for line in drawn(gallery.plots[0]).lines], windows.values()[6])


def test_mistakes_do_not_overlap(windows, card):
    overlapping = cut(windows.corpus, WINDOW, WINDOW // 2)[:3]
    _, gallery = blocks_of("Worst", results_of(overlapping, card, [0.8, 0.9, 0.7], step=WINDOW // 2))
    assert len(gallery.plots) == 1


@pytest.mark.parametrize("width", [1, 5])
def test_an_embedding_is_drawn_even_without_scores(width, windows, card):
    def outputs(shown):
        return {"embedding": np.outer(shown.targets, np.ones(width))}

    (section,) = embedding.sections(Results(card, None, None, of_test_data=False, training=windows, outputs=outputs))
    points = drawn(section.blocks[0]).collections[0]
    assert section.title == "Embedding of training windows"
    assert [to_hex(rgba) for rgba in points.get_facecolors()] == [FAST] * 4 + [SLOW] * 4
    np.testing.assert_allclose(np.ptp(points.get_offsets(), axis=0), [width**0.5, 0], atol=1e-9)


def test_a_tasks_sections_need_no_heavy_library():
    check = "import sys, tsedge.tasks.embedding.report; assert not {'torch', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
