"""The mean spectrum of each class: a plot for each channel, with a line for each class."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tsedge.arrays import Array
from tsedge.data.dataset import Dataset
from tsedge.plugin.sections import Gallery, Legend, Plot, Section, Styled, colour
from tsedge.reports.data_page import wording
from tsedge.reports.data_page.plotting import width_for
from tsedge.reports.data_page.selection import MOST_WINDOWS, Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHORTEST_WINDOW = 8  # samples; fewer have no spectrum to speak of
_MOST_FREQUENCIES = 150  # of a line. More are averaged in bands, on a log axis.
_DEPTH = 1e-6  # of a plot, as a share of its highest amplitude; below that lies the rounding of float32
_FEW_DECADES = 2.5  # a log axis of frequencies that spans fewer is also labelled at 2 and 5
_HEIGHT = 220  # pixels


def section(dataset: Dataset, selection: Selection) -> Section:
    title = f"Spectra {selection.by}".strip()
    if dataset.window < SHORTEST_WINDOW:
        too_short = f"A spectrum needs a window of {SHORTEST_WINDOW} samples, and this one has {dataset.window}."
        return Section(title, [wording.remark(too_short)], wide=True)

    inputs = dataset.corpus.inputs
    frequencies = np.fft.rfftfreq(dataset.window, 1 / (inputs.rate or 1))[1:]
    is_banded = len(frequencies) > _MOST_FREQUENCIES
    powers = {
        colour(position): power_density(one.values, inputs.rate)
        for position, one in enumerate(selection.classes)
        if len(one.starts)
    }
    if is_banded:
        frequencies = _in_bands(frequencies)
        powers = {line_colour: _in_bands(power) for line_colour, power in powers.items()}

    unit = "Hz" if inputs.rate else "cycles per sample"
    width = width_for(len(selection.channels))
    plots = []
    for position, channel in enumerate(selection.channels):
        amplitudes = {line_colour: np.sqrt(power[position]) for line_colour, power in powers.items()}
        draw = partial(_draw, frequencies, amplitudes, unit=unit, log_frequencies=is_banded)
        plots.append(Plot(draw, Styled(wording.name(inputs.channels[channel]), "bold"), width=width, height=_HEIGHT))

    what = "series" if dataset.corpus.whole else "windows"
    remark = (
        f"Amplitude density, in the channel's unit over the square root of {unit}. "
        f"Each line averages up to {MOST_WINDOWS} {what} from all over the data, less their means."
    )
    if not inputs.rate:
        remark += " The rate is not known; with --rate, the plots are in seconds and Hz."
    legend = Legend([one.name for one in selection.classes])
    return Section(title, [wording.remark(remark), legend, Gallery(plots)], wide=True)


def power_density(windows: Array, rate: float | None) -> Array:
    """Welch's one-sided estimate, from (windows, channels, time) to (channels, frequencies above 0)."""
    length = windows.shape[2]
    taper = np.hanning(length + 1)[:-1]
    centred = windows - windows.mean(axis=2, keepdims=True, dtype=float)
    powers = np.abs(np.fft.rfft(centred * taper)[:, :, 1:]) ** 2
    density: Array = 2 * powers.mean(axis=0) / ((rate or 1) * np.sum(taper**2))
    return density


def _in_bands(by_frequency: Array) -> Array:
    """The means along the last axis, in bands that are about equally wide on a log scale."""
    count = by_frequency.shape[-1]
    edges = np.unique(np.geomspace(1, count + 1, _MOST_FREQUENCIES + 1).round().astype(int)) - 1
    means: Array = np.add.reduceat(by_frequency, edges[:-1], axis=-1) / np.diff(edges)
    return means


def _draw(frequencies: Array, amplitudes: dict[str, Array], axes: "Axes", *, unit: str, log_frequencies: bool) -> None:
    """`amplitudes` are by the colour of their line. That of a constant signal lies along the bottom."""
    from matplotlib.ticker import LogLocator

    highest = max(line.max() for line in amplitudes.values()) or 1.0
    floor = highest * _DEPTH
    for line_colour, line in amplitudes.items():
        axes.plot(frequencies, np.maximum(line, floor), color=line_colour)

    # A log scale is labelled at powers of ten, so the plot reaches to one at each end.
    lowest = max(floor, min(line.min() for line in amplitudes.values()))
    axes.set_yscale("log")
    axes.set_ylim(10 ** np.floor(np.log10(lowest)), 10 ** (np.floor(np.log10(highest)) + 1))
    if log_frequencies:
        axes.set_xscale("log")
        axes.set_xlim(frequencies[0], frequencies[-1])
        if np.log10(frequencies[-1] / frequencies[0]) < _FEW_DECADES:
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    else:
        axes.set_xlim(0, frequencies[-1])
        axes.locator_params(axis="x", nbins=5)
    axes.minorticks_off()
    axes.tick_params(pad=6)  # keeps the two labels at the corner apart
    axes.set_xlabel(unit)
    axes.grid()
