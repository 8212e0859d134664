"""A classifier's part of report.html: its scores, its answers over time, and its worst mistakes."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tsedge.arrays import Array
from tsedge.plugin.sections import (
    PALETTE,
    Block,
    Cell,
    Gallery,
    Legend,
    Note,
    Phrase,
    Plot,
    Section,
    Styled,
    Table,
    Text,
    Tile,
    Tiles,
    colour,
)
from tsedge.tasks.classification.metrics import ClassificationScores
from tsedge.tasks.classification.predictions import NO_ANSWER, ClassPredictions
from tsedge.tasks.results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TIMELINES = 24
MOST_MISTAKES = 6
MOST_CHANNELS = 8  # in the plot of a mistake

_TIMELINE_COLUMNS = 1200  # about two for each pixel
_BAND_ROWS = 7  # of a timeline's image, for the truth and again for the prediction; one blank row parts them
_BLANK = NO_ANSWER  # in a timeline, where there is no window or no label


def sections(view: Results) -> list[Section]:
    if view.predictions is None or not isinstance(view.scores, ClassificationScores):
        return []
    scores = view.scores
    predictions = ClassPredictions.of(view.predictions)
    found = [_headline(scores, view.card.window), _confusion_matrix(scores), _classes(scores)]
    if scores.groups:
        found.append(_groups(scores))
    if scores.events:
        found.append(_events(scores, view.of_test_data))
    if recordings := _worst_recordings(predictions):
        found.append(_timelines(predictions, recordings))
    if mistakes := _worst_mistakes(predictions):
        found.append(_mistakes(predictions, mistakes))
    return found


def _figure(value: float) -> str:
    return f"{value:.3f}"


def _quiet(text: str) -> Styled:
    return Styled(text, "quiet")


def _headline(scores: ClassificationScores, window: int) -> Section:
    notes = [Note(f"{note[0].upper()}{note[1:]}.") for note in scores.notes()]
    tiles = [
        Tile("Accuracy", _figure(scores.accuracy), f"baseline {_figure(scores.baseline_accuracy)}"),
        Tile("Macro F1", _figure(scores.macro_f1), f"baseline {_figure(scores.baseline_macro_f1)}"),
    ]
    if (scores.unknown or scores.faults) and scores.nearest_accuracy is not None:
        tiles.append(Tile("Nearest class", _figure(scores.nearest_accuracy), "accuracy if nothing were rejected"))
    tiles.append(Tile("Calibration error", _figure(scores.calibration_error), "confidence against accuracy"))
    tiles.append(Tile("Windows", f"{scores.windows:,}", f"of {window} samples"))
    baseline = Text(_quiet("The baseline always answers the commonest class."))
    return Section("", [*notes, Tiles(tiles), baseline], wide=True)


def _confusion_matrix(scores: ClassificationScores) -> Section:
    header: list[str | Cell] = [Cell(_quiet("truth ↓ predicted →")), *scores.labels]
    some_lack_a_label = sum(map(sum, scores.confusion)) < scores.windows
    if some_lack_a_label:
        header.append(Cell(Styled("no label", "italic")))

    rows = []
    for truth, label in enumerate(scores.labels):
        total = scores.classes[label].windows
        counts = list(scores.confusion[truth])
        if some_lack_a_label:
            counts.append(total - sum(counts))
        row: list[str | Cell] = [label]
        for answer, count in enumerate(counts):
            if count:
                share = count / total
                row.append(Cell(str(count), shade=share if answer == truth else -share))
            else:
                row.append("·")
        rows.append(row)
    return Section("Confusion matrix", [Table(header, rows)])


def _classes(scores: ClassificationScores) -> Section:
    rows = []
    for position, (label, its) in enumerate(scores.classes.items()):
        row: list[str | Cell] = [Cell(label, swatch=colour(position)), str(its.windows)]
        if its.windows:
            row += [_figure(its.precision), _figure(its.recall), _figure(its.f1)]
        else:
            row.append(Cell(_quiet("not scored"), columns=3))
        rows.append(row)
    return Section("Classes", [Table(["class", "windows", "precision", "recall", "F1"], rows)])


def _groups(scores: ClassificationScores) -> Section:
    rows: list[list[str | Cell]] = []
    for name, its in scores.groups.items():
        rows.append(
            [
                name,
                str(its.windows),
                _figure(its.accuracy),
                Cell(_quiet(_figure(its.baseline_accuracy))),
                _figure(its.macro_f1),
                Cell(_quiet(_figure(its.baseline_macro_f1))),
            ]
        )
    return Section("Groups", [Table(["group", "windows", "accuracy", "baseline", "macro F1", "baseline"], rows)])


def _events(scores: ClassificationScores, of_test_data: bool) -> Section:
    blocks = [Text(line) for line in scores.event_lines()]
    if not of_test_data:
        caveat = "The event settings were tuned on validation data, so expect a little less on new ones."
        blocks.append(Text(_quiet(caveat)))
    return Section("Events", blocks)


def _worst_recordings(predictions: ClassPredictions) -> list[Array]:
    """The positions of each recording's windows, for those with several windows and the most mistakes."""
    windows = predictions.windows
    recordings = windows.corpus.recording_at(windows.starts)
    window_counts = np.bincount(recordings)
    mistake_counts = np.bincount(recordings, weights=predictions.answers != windows.targets)
    worst_first = np.argsort(-mistake_counts, kind="stable")
    chosen = worst_first[window_counts[worst_first] > 1][:MOST_TIMELINES]
    return [np.flatnonzero(recordings == recording) for recording in chosen]


def _timelines(predictions: ClassPredictions, recordings: list[Array]) -> Section:
    blocks: list[Block] = [Legend(predictions.windows.corpus.labels)]
    if (predictions.answers == NO_ANSWER).any():
        blocks.append(Text(_quiet("The prediction is blank where a window gets no label.")))
    blocks.append(Gallery([_timeline(predictions, positions) for positions in recordings]))
    return Section("Truth (above) and prediction (below) over time", blocks, wide=True)


def _timeline(predictions: ClassPredictions, positions: Array) -> Plot:
    """Of the windows at these positions. It is an image, so that its size does not grow with the recording."""
    corpus = predictions.windows.corpus
    starts = predictions.windows.starts[positions]
    truth = predictions.windows.targets[positions]
    answers = predictions.answers[positions]

    # A window's colour lasts from its start for one step.
    offsets = starts - starts[0]
    samples = int(offsets[-1]) + predictions.step
    column_middles = (np.arange(_TIMELINE_COLUMNS) + 0.5) * samples / _TIMELINE_COLUMNS
    latest = np.searchsorted(offsets, column_middles, "right") - 1
    in_gap = column_middles - offsets[latest] >= predictions.step
    classes = np.full((2 * _BAND_ROWS + 1, _TIMELINE_COLUMNS), _BLANK)
    classes[:_BAND_ROWS] = truth[latest]
    classes[-_BAND_ROWS:] = answers[latest]
    classes[:, in_gap] = _BLANK

    name = corpus.origins[int(corpus.recording_at(starts[0]))].name
    length = f"{samples / corpus.inputs.rate:,.0f} s" if corpus.inputs.rate else f"{samples:,} samples"
    caption = f"{name}: {length}, accuracy {_figure(float(np.mean(answers == truth)))}"
    return Plot(partial(_draw_classes, classes), caption, height=30, ticks=False)


def _draw_classes(classes: Array, axes: "Axes") -> None:
    opaque_palette = np.array([[*bytes.fromhex(code.removeprefix("#")), 255] for code in PALETTE], np.uint8)
    pixels = opaque_palette[classes % len(PALETTE)]  # (rows, columns, RGBA)
    pixels[classes == _BLANK] = 0
    axes.imshow(pixels, aspect="auto", interpolation="none")


def _worst_mistakes(predictions: ClassPredictions) -> list[int]:
    """The positions of the most confident wrong labels, then of windows without a label. No two overlap."""
    windows = predictions.windows
    confidence = np.where(predictions.answers == NO_ANSWER, 0, predictions.probabilities.max(axis=1))
    wrong = np.flatnonzero(predictions.answers != windows.targets)
    worst: list[int] = []
    while len(wrong) and len(worst) < MOST_MISTAKES:
        position = int(wrong[confidence[wrong].argmax()])
        worst.append(position)
        wrong = wrong[np.abs(windows.starts[wrong] - windows.starts[position]) >= windows.length]
    return worst


def _mistakes(predictions: ClassPredictions, positions: list[int]) -> Section:
    windows = predictions.windows
    plots = []
    for position in positions:
        signal = windows[position : position + 1].values()[0, :MOST_CHANNELS]
        caption = _describe_mistake(predictions, position)
        plots.append(Plot(partial(_draw_signal, signal), caption, width=348, height=150))
    legend = Legend(windows.corpus.inputs.channels[:MOST_CHANNELS])
    return Section("Worst mistakes", [legend, Gallery(plots)], wide=True)


def _describe_mistake(predictions: ClassPredictions, position: int) -> Phrase:
    windows = predictions.windows
    corpus = windows.corpus
    origin = corpus.origins[int(corpus.recording_at(windows.starts[position]))]
    offset = windows.starts[position] - origin.start
    where = origin.name
    if offset and not corpus.whole:
        where += f", after {offset:,} valid samples"

    truth = Styled(corpus.labels[windows.targets[position]], "bold")
    answer = predictions.decisions[position].label
    if answer is None:
        return (truth, f" given no label. {where}")
    confidence = predictions.probabilities[position].max()
    return (truth, " taken for ", Styled(answer, "bold"), f" at {confidence:.0%}. {where}")


def _draw_signal(signal: Array, axes: "Axes") -> None:
    """Of shape (channels, time)."""
    axes.plot(signal.T, linewidth=1)
    axes.margins(x=0)
    axes.locator_params(nbins=4)
    axes.locator_params(axis="x", integer=True)
