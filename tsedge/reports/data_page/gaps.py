"""Where the data is broken or unlabelled, and whole recordings with their gaps and classes."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus, span_lengths
from tsedge.data.dataset import Dataset
from tsedge.plugin.sections import Block, Facts, Gallery, Legend, Plot, Section, Styled, colour
from tsedge.reports.data_page import wording
from tsedge.reports.data_page.plotting import HALF_PAGE, WHOLE_PAGE, outline
from tsedge.reports.data_page.selection import Selection, evenly_spread
from tsedge.signal.clock import MAX_HOLE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_RECORDINGS = 12
_COLUMNS = 460  # of a plot: one for each pixel of half a page
_HEIGHT = 150  # pixels
_BAND_HEIGHT = 0.14  # of the classes' colours, as a share of the plot
_SIGNAL_COLOUR = "#566273"
_GAP_COLOUR = "#e0001b"
_OTHER_CLASS_COLOUR = "#c5ccd6"
_LEFT_OUT_COLOUR = "none"


@dataclass(frozen=True)
class _Timeline:
    """Positions count from the start of the recording."""

    length: int
    line: tuple[Array, Array]  # positions and values
    column_colours: list[str]
    gaps: Array


def section(dataset: Dataset, selection: Selection, data: Path) -> Section:
    blocks: list[Block] = [_facts(dataset)]
    if selection.channels:
        blocks += _timelines(dataset.corpus, selection, data)
    return Section("Gaps and recordings", blocks, wide=True)


def _facts(dataset: Dataset) -> Facts:
    corpus = dataset.corpus
    rate = corpus.inputs.rate
    lengths = span_lengths(corpus.spans)
    total = len(corpus.samples)

    def amount(samples: int) -> str:
        return f"{wording.length(samples, rate)}, {wording.share(samples, total)} of the data" if samples else "none"

    gaps = f"{corpus.gaps:,}" if corpus.gaps else "none"
    if with_gaps := int(np.count_nonzero(_gap_counts(corpus))):
        gaps += f", in {wording.counted(with_gaps, 'recording')}"
    shortest, median, longest = (wording.length(length, rate) for length in np.percentile(lengths, [0, 50, 100]))
    return Facts(
        [
            (f"gaps of over {MAX_HOLE} samples", gaps),
            ("missing samples filled", f"{corpus.filled:,}" if corpus.filled else "none"),
            ("unlabelled, ignored or copies", amount(total - int(lengths.sum()))),
            ("unbroken stretches", f"{len(lengths):,}: shortest {shortest}, median {median}, longest {longest}"),
            ("in stretches shorter than a window", amount(int(lengths[lengths < dataset.window].sum()))),
        ]
    )


def _gap_positions(corpus: Corpus) -> Array:
    """The first sample after each gap."""
    return np.setdiff1d(corpus.breaks, [*(origin.start for origin in corpus.origins), len(corpus.samples)])


def _gap_counts(corpus: Corpus) -> Array:
    """For each recording."""
    return np.bincount(corpus.recording_at(_gap_positions(corpus)), minlength=len(corpus.origins))


def _timelines(corpus: Corpus, selection: Selection, data: Path) -> list[Block]:
    gap_counts = _gap_counts(corpus)
    in_use = corpus.recordings_in_use()
    most_gaps_first = np.argsort(-gap_counts, kind="stable")
    with_gaps = most_gaps_first[gap_counts[most_gaps_first] > 0][:MOST_RECORDINGS]
    others = evenly_spread(np.setdiff1d(in_use, with_gaps), MOST_RECORDINGS - len(with_gaps))
    timelines = {int(at): _timeline(corpus, selection, at) for at in (*with_gaps, *others)}

    values = np.concatenate([timeline.line[1] for timeline in timelines.values()])
    plots = []
    for at, timeline in timelines.items():
        details = f": {wording.length(timeline.length, corpus.inputs.rate)}"
        if gap_counts[at]:
            details += f", {wording.counted(gap_counts[at], 'gap')}"
        caption = (Styled(wording.recording_name(corpus.origins[at], data), "bold"), details)
        draw = partial(_draw, timeline, (values.min(), values.max()), corpus.inputs.rate)
        plots.append(Plot(draw, caption, width=WHOLE_PAGE if len(timelines) == 1 else HALF_PAGE, height=_HEIGHT))

    remark = f"Channel {wording.name(corpus.inputs.channels[selection.channels[0]])}, on one scale."
    if len(with_gaps):
        remark += " A red line is a gap, whose own length is not drawn or counted."
    if corpus.labels:
        remark += " The band has the colour of the class, and is blank where samples are left out."
    if len(selection.targets) < len(corpus.labels):
        remark += " Classes that the legend lacks are light grey."
    if len(timelines) < len(in_use):
        choice = "those with most gaps first" if len(with_gaps) else "evenly spread"
        remark += f" {len(timelines)} of {len(in_use):,} recordings, {choice}."
    legend = [Legend([one.name for one in selection.classes])] if corpus.labels else []
    return [wording.remark(remark), *legend, Gallery(plots)]


def _timeline(corpus: Corpus, selection: Selection, recording: int) -> _Timeline:
    start = corpus.origins[recording].start
    is_last = recording + 1 == len(corpus.origins)
    stop = len(corpus.samples) if is_last else corpus.origins[recording + 1].start
    length = stop - start

    column_middles = start + ((np.arange(_COLUMNS) + 0.5) * length / _COLUMNS).astype(int)
    colour_of = {target: colour(position) for position, target in enumerate(selection.targets)}
    column_colours = [
        colour_of.get(target, _OTHER_CLASS_COLOUR) if is_used and corpus.labels else _LEFT_OUT_COLOUR
        for target, is_used in zip(corpus.target_at(column_middles), corpus.in_spans(column_middles), strict=True)
    ]

    gaps = _gap_positions(corpus)
    gaps = gaps[(gaps > start) & (gaps < stop)] - start
    _, first_in_each_column = np.unique(gaps * _COLUMNS // length, return_index=True)
    return _Timeline(
        length=length,
        line=outline(corpus.samples[start:stop, selection.channels[0]], _COLUMNS),
        column_colours=column_colours,
        gaps=gaps[first_in_each_column],
    )


def _draw(timeline: _Timeline, value_range: tuple[float, float], rate: float | None, axes: "Axes") -> None:
    from matplotlib.colors import to_rgba_array

    unit, samples_in_unit = wording.time_unit(timeline.length, rate)
    positions, values = timeline.line
    axes.plot(positions / samples_in_unit, values, color=_SIGNAL_COLOUR, linewidth=0.7)

    # The band is an image and all gaps are one line, so that their number hardly adds to the page's size.
    band = to_rgba_array(timeline.column_colours)[None]
    extent = (0, 1, 0, _BAND_HEIGHT)
    axes.imshow(band, extent=extent, transform=axes.transAxes, aspect="auto", interpolation="none")
    gap_times = np.repeat(timeline.gaps / samples_in_unit, 3)
    bottom_to_top = np.tile([0, 1, np.nan], len(timeline.gaps))
    axes.plot(gap_times, bottom_to_top, transform=axes.get_xaxis_transform(), color=_GAP_COLOUR, linewidth=1)

    least, greatest = map(float, value_range)
    spread = greatest - least or 1.0
    axes.set_ylim(least - 2 * _BAND_HEIGHT * spread, greatest + _BAND_HEIGHT * spread)
    axes.set_xlim(0, timeline.length / samples_in_unit)
    axes.set_xlabel(unit)
    axes.locator_params(axis="x", nbins=6)
    axes.locator_params(axis="y", nbins=3)
