"""A few windows of each class. A plot has a lane for each channel, whose scale is the same in all plots."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tsedge.arrays import Array
from tsedge.data.dataset import Dataset
from tsedge.plugin.sections import Block, Gallery, Note, Plot, Section, Styled, colour
from tsedge.reports.data_page import wording
from tsedge.reports.data_page.channels import ChannelFigures
from tsedge.reports.data_page.plotting import outline, width_for
from tsedge.reports.data_page.selection import Selection, ShownClass

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Where the examples rank in their class, from the calmest window to the liveliest. All but the first are faint.
_EXAMPLE_RANKS = (0.5, 0.1, 0.9)
_MOST_POINTS_IN_ALL = 45_000  # each takes 25 bytes of the page

_SIDE_MARGINS = 64  # pixels
_MARGINS = 54  # pixels above and below the lanes
_LANE_HEIGHT = 62  # pixels, at least
_LANES_HEIGHT = 280  # pixels of all lanes together, where there are few
_TALLEST_LANE = 150  # pixels
_NAME_HEIGHT = 18  # pixels at the top of a lane, for the channel's name
_FOOT_HEIGHT = 5  # pixels at the bottom of a lane
_LONGEST_CHANNEL_NAME = 36  # characters
_SMALL_TYPE = 10.5  # pixels
_FAINT = 0.3  # opacity


@dataclass(frozen=True)
class _Lane:
    """Heights are in pixels from the bottom of the axes."""

    name: str
    least: float  # value
    greatest: float
    bottom: float  # height
    top: float

    def height_of(self, values: Array) -> Array:
        foot = self.bottom + _FOOT_HEIGHT
        head = self.top - _NAME_HEIGHT
        return np.interp(values, (self.least, self.greatest), (foot, head))


def section(dataset: Dataset, selection: Selection, figures: ChannelFigures, data: Path) -> Section:
    corpus = dataset.corpus
    drawn = {position: one for position, one in enumerate(selection.classes) if len(one.starts)}
    width = width_for(len(drawn))
    most_points = width - _SIDE_MARGINS  # of a line: one for each pixel
    points_in_one_example_each = len(drawn) * len(selection.channels) * min(dataset.window, most_points)
    has_room = len(_EXAMPLE_RANKS) * points_in_one_example_each <= _MOST_POINTS_IN_ALL
    ranks = _EXAMPLE_RANKS if has_room else _EXAMPLE_RANKS[:1]

    deviations = figures.deviation[selection.channels]
    examples = {position: _examples(one, deviations, ranks) for position, one in drawn.items()}
    channel_names = [corpus.inputs.channels[channel] for channel in selection.channels]
    lanes = _lanes(channel_names, np.concatenate([one.values for one in examples.values()]))

    plots = []
    for position, one in examples.items():
        recording = wording.recording_name(corpus.origins[int(corpus.recording_at(one.starts[0]))], data)
        caption = (Styled(one.name, "bold"), "" if recording == one.name else f" from {recording}")
        draw = partial(
            _draw, one.values, lanes, line_colour=colour(position), rate=corpus.inputs.rate, most_points=most_points
        )
        plots.append(Plot(draw, caption, width=width, height=round(lanes[0].top) + _MARGINS))

    what = "series" if corpus.whole else "window"
    remark = f"The strong line is a typical {what}"
    remark += ", and the faint ones are a calm and a lively one." if has_room else "."
    remark += " Values are in the units of the files, and a channel has the same scale in every plot."
    if dataset.window > most_points:
        remark += " Where samples share a pixel, the line spans their range."
    blocks: list[Block] = [Note(sentence) for sentence in selection.left_out]
    if without_windows := [one.name for one in selection.classes if not len(one.starts)]:
        blocks.append(Note(f"Without a window to plot: {wording.names(without_windows)}."))
    return Section(f"Signals {selection.by}".strip(), [*blocks, wording.remark(remark), Gallery(plots)], wide=True)


def _examples(shown: ShownClass, deviations: Array, ranks: tuple[float, ...]) -> ShownClass:
    liveliness = (shown.values.std(axis=2, dtype=float) / deviations).mean(axis=1)
    calmest_first = np.argsort(liveliness, kind="stable")
    chosen = list(dict.fromkeys(calmest_first[int(rank * len(calmest_first))] for rank in ranks))
    return ShownClass(shown.name, shown.starts[chosen], shown.values[chosen])


def _lanes(channel_names: list[str], values: Array) -> list[_Lane]:
    """From the top down, each with the range of these windows."""
    height = min(max(_LANE_HEIGHT, _LANES_HEIGHT / len(channel_names)), _TALLEST_LANE)
    lanes = []
    for position, channel_name in enumerate(channel_names):
        least = float(values[:, position].min())
        greatest = float(values[:, position].max())
        if least == greatest:
            margin = abs(least) or 1.0
            least, greatest = least - margin, greatest + margin
        top = height * (len(channel_names) - position)
        name = wording.name(channel_name, _LONGEST_CHANNEL_NAME)
        lanes.append(_Lane(name, least=least, greatest=greatest, bottom=top - height, top=top))
    return lanes


def _draw(
    examples: Array, lanes: list[_Lane], axes: "Axes", *, line_colour: str, rate: float | None, most_points: int
) -> None:
    """`examples` has the shape (windows, lanes, time)."""
    window = examples.shape[2]
    unit, samples_in_unit = wording.time_unit(window, rate)
    tick_heights: list[float] = []
    tick_labels: list[str] = []
    for position, lane in enumerate(lanes):
        for number, signal in enumerate(examples[:, position]):
            positions, values = outline(signal, most_points)
            opacity = 1.0 if number == 0 else _FAINT
            heights = lane.height_of(values)
            axes.plot(positions / samples_in_unit, heights, color=line_colour, alpha=opacity, linewidth=1)
        axes.axhline(lane.top, color="white", linewidth=3)
        axes.text(0.01, lane.top - 4, lane.name, transform=axes.get_yaxis_transform(), va="top", size=_SMALL_TYPE)
        ticks = _round_values(lane)
        tick_heights += lane.height_of(ticks).tolist()
        tick_labels += [f"{tick:.8g}" for tick in ticks]

    axes.set_yticks(tick_heights, tick_labels, size=_SMALL_TYPE)
    axes.set_ylim(0, lanes[0].top)
    axes.set_xlim(0, max(1, window - 1) / samples_in_unit)
    axes.set_xlabel(unit)
    axes.locator_params(axis="x", nbins=5, integer=not rate)
    axes.grid(axis="y")


def _round_values(lane: _Lane) -> Array:
    """The least and the greatest round value within a lane."""
    from matplotlib.ticker import MaxNLocator

    values = np.array(MaxNLocator(nbins=3, steps=[1, 2, 5, 10]).tick_values(lane.least, lane.greatest))
    within = values[(values >= lane.least) & (values <= lane.greatest)]
    return np.unique(np.r_[within[:1], within[-1:]])
