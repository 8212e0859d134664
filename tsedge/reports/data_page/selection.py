"""Chooses the classes, channels and windows to plot. Their number is bounded, and with it the page's size and time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.data.dataset import Dataset
from tsedge.data.windows import Windows
from tsedge.plugin.sections import PALETTE
from tsedge.reports.data_page import wording
from tsedge.reports.data_page.channels import ChannelFigures

MOST_CLASSES = len(PALETTE)  # so that each has a colour of its own
MOST_CHANNELS = 12
MOST_WINDOWS = 200  # of a class
_MOST_SAMPLES = 1 << 18  # in the windows of a class


@dataclass(frozen=True)
class ShownClass:
    """In data without labels, a recording takes the place of a class."""

    name: str
    starts: Array  # of a sample of its windows; empty if it has none
    values: Array  # of those windows, in the shape (windows, shown channels, time)


@dataclass(frozen=True)
class Selection:
    by: str  # what the plots tell apart, as in "by class"; empty if nothing
    classes: list[ShownClass]  # in the order of their colours
    targets: list[int]  # for each of `classes`, its position in the labels of the corpus; empty without labels
    channels: list[int]
    left_out: list[str]  # sentences for the reader


def select(dataset: Dataset, figures: ChannelFigures, data: Path) -> Selection:
    corpus = dataset.corpus
    windows = dataset.windows
    varying = np.flatnonzero(~figures.is_constant)
    channels = evenly_spread(varying, MOST_CHANNELS)

    left_out = []
    targets = []
    if corpus.labels:
        by = "by class"
        targets = both_ends(windows.class_counts(), MOST_CLASSES)
        classes = [_sample(wording.name(corpus.labels[at]), _of_class(windows, at), channels) for at in targets]
        if others := [label for at, label in enumerate(corpus.labels) if at not in targets]:
            left_out.append(
                f"The plots show the {MOST_CLASSES} commonest and rarest of {len(corpus.labels):,} classes. "
                f"Left out: {wording.names(others)}. --ignore-label makes room for them."
            )
    elif corpus.whole:
        by = ""
        classes = [_sample("all series", windows, channels)]
    else:
        by = "by recording"
        recording_of_window = corpus.recording_at(windows.starts)
        recordings = np.unique(recording_of_window)
        classes = [
            _sample(wording.recording_name(corpus.origins[at], data), windows[recording_of_window == at], channels)
            for at in evenly_spread(recordings, MOST_CLASSES)
        ]
        if len(recordings) > MOST_CLASSES:
            left_out.append(f"The plots show {MOST_CLASSES} of {len(recordings):,} recordings, evenly spread.")

    if other_channels := [corpus.inputs.channels[at] for at in np.setdiff1d(varying, channels)]:
        left_out.append(
            f"The plots show {len(channels)} of {len(varying):,} channels that vary, evenly spread. "
            f"Left out: {wording.names(other_channels)}. --channels chooses others."
        )
    return Selection(by=by, classes=classes, targets=targets, channels=channels.tolist(), left_out=left_out)


def evenly_spread(items: Array, most: int) -> Array:
    """All of them, or `most` from the first to the last."""
    if len(items) <= most:
        return items
    spread: Array = items[np.linspace(0, len(items) - 1, most).round().astype(int)]
    return spread


def both_ends(counts: Array, most: int) -> list[int]:
    """The positions of up to `most` counts, in their order: half of them the largest, and half the smallest."""
    rising = np.argsort(counts, kind="stable").tolist()
    return sorted({*rising[: most // 2], *rising[-(most // 2) :]})


def _of_class(windows: Windows, target: int) -> Windows:
    """Those with samples of no other class, if it has any such."""
    its_windows = windows[windows.targets == target]
    first_runs = windows.corpus.run_at(its_windows.starts)
    last_runs = windows.corpus.run_at(its_windows.starts + windows.length - 1)
    is_unmixed = first_runs == last_runs
    return its_windows[is_unmixed] if is_unmixed.any() else its_windows


def _sample(name: str, windows: Windows, channels: Array) -> ShownClass:
    starts = evenly_spread(windows.starts, min(MOST_WINDOWS, _MOST_SAMPLES // windows.length))
    rows = starts[:, None, None] + np.arange(windows.length)
    return ShownClass(name, starts, values=windows.corpus.samples[rows, channels[:, None]])
