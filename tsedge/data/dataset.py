"""A corpus with its window, hop and stride: what training starts from, and what a trained model is given."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tsedge import limits
from tsedge.data import loading
from tsedge.data.cases import check_order, from_arrays
from tsedge.data.condition.copies import without_copies
from tsedge.data.corpus import Corpus, assemble
from tsedge.data.find.paths import official_parts
from tsedge.data.label.labelling import NoLabels
from tsedge.data.lengths import is_duration
from tsedge.data.recordings import Recording, in_order, label_key
from tsedge.data.windows import (
    Length,
    Windows,
    check_lengths,
    count_windows,
    cut,
    default_window,
    in_samples,
)
from tsedge.errors import TsedgeError, quoted, unknown
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.timing import HOLE

log = logging.getLogger(__name__)

# A file or folder, or (X, y) or (X, y, groups) with X of shape (cases, channels, time).
Data = str | PathLike[str] | tuple[Any, ...]
_ENOUGH = 20_000  # training windows, beyond which overlap adds time and little else


@dataclass(frozen=True)
class Dataset:
    corpus: Corpus
    window: int
    hop: int
    stride: int  # between training windows

    @cached_property
    def windows(self) -> Windows:
        """The training windows."""
        return cut(self.corpus, self.window, self.stride)

    def digest(self, *more: object) -> str:
        """Changes with the samples, the windows, the groups and `more`."""
        groups = [origin.group for origin in self.corpus.origins]
        digest = hashlib.sha256(repr((self.window, groups, more)).encode())
        for array in (self.corpus.samples, self.windows.starts, self.windows.targets):
            digest.update(array.data)
        return digest.hexdigest()

    def check(self) -> None:
        self.check_classes()
        self.check_windows()

    def check_windows(self) -> None:
        """Refuse data that gives no window at all, and name the recordings that give none."""
        if not len(self.windows):
            longest = np.diff(self.corpus.spans, axis=1).max(initial=0)
            raise TsedgeError(
                f"the data gives no window: its longest unbroken stretch has {longest} samples, "
                f"fewer than --window {self.window}"
            )
        _report_short(self.corpus, self.window)

    def check_classes(self) -> None:
        """Refuse data in which a class has no windows, and say why."""
        corpus = self.corpus
        if len(corpus.labels) < 2:
            found = ", ".join(map(quoted, corpus.labels)) or "none"
            raise TsedgeError(f"training needs at least two classes, but the data has {found}")
        for target in np.flatnonzero(self.windows.class_counts() == 0):
            raise TsedgeError(f"class {quoted(corpus.labels[target])} gets no windows: {self._why_none(target)}")

    def _why_none(self, target: int) -> str:
        corpus, window = self.corpus, self.window
        edges = np.unique(np.r_[corpus.spans.ravel(), corpus.run_starts])
        span = np.searchsorted(corpus.spans[:, 0], edges[:-1], "right") - 1
        inside = (span >= 0) & (edges[:-1] < corpus.spans[span, 1]) if len(corpus.spans) else span > 0
        its = inside & (corpus.run_targets[np.searchsorted(corpus.run_starts, edges[:-1], "right") - 1] == target)
        if not its.any():
            return "all its samples are missing"
        stretch, run = np.diff(corpus.spans[span[its]], axis=1).max(), np.diff(edges)[its].max()
        if stretch < window:
            broken = f" (more than {HOLE} missing samples break a recording)" if corpus.gaps else ""
            return f"its longest unbroken stretch has {stretch} samples{broken}, fewer than --window {window}"
        return (
            f"its longest run has {run} samples, and it is the majority in no window of {window} cut every "
            f"{self.stride}. Use a shorter --window or --stride, or --ignore-label"
        )


def _group_key(name: str) -> str:
    return label_key(name).lstrip("0")


def _report_short(corpus: Corpus, window: int) -> None:
    recordings = corpus.recording_at(corpus.spans[:, 0])
    short = sorted(set(recordings) - set(recordings[count_windows(corpus.spans, window, 1) > 0]))
    if short:
        names = ", ".join(corpus.origins[at].name for at in short[:3])
        if len(short) == 1:
            log.warning("%s has no %d unbroken samples and gives no window", names, window)
        else:
            log.warning(
                "%d recordings have no %d unbroken samples and give no window, such as %s", len(short), window, names
            )


def check_kind(data: object) -> None:
    if not isinstance(data, str | PathLike) and not (isinstance(data, tuple) and 1 <= len(data) <= 3):
        raise TsedgeError(
            f"data must be one path, or a tuple (X, y) with X of shape (cases, channels, time), not a "
            f"{type(data).__name__}. Save a table with to_parquet or to_csv, and several in one folder"
        )


def _recordings(
    data: Data, reading: ReadOptions, expected: Inputs | None, known: Sequence[str] | None, labelled: bool
) -> list[Recording]:
    if isinstance(data, tuple):
        if expected is None:
            check_order("the array", data[0], channels=9)
        return loading.align(from_arrays("the array", *data), expected)
    return loading.read(Path(data), reading, expected, known, labelled)


def for_inspection(path: Path, reading: ReadOptions, *lengths: Length | None) -> Dataset:
    """As training would read it; data without any labels is shown too."""
    path = (official_parts(path) or [path])[0]
    try:
        return for_training(path, reading, *lengths)
    except NoLabels as error:
        log.warning("%s", error)
        return for_training(path, reading, *lengths, labelled=False)


def for_training(
    data: Data,
    reading: ReadOptions,
    window: Length | None = None,
    hop: Length | None = None,
    stride: Length | None = None,
    *,
    labelled: bool = True,
) -> Dataset:
    check_lengths(window=window, hop=hop, stride=stride)
    return _dataset(_recordings(data, reading, None, None, labelled), reading, window, hop, stride, labelled)


def with_test_groups(
    data: Data,
    reading: ReadOptions,
    names: Sequence[str],
    window: Length | None,
    hop: Length | None,
    stride: Length | None,
) -> tuple[Dataset, Corpus]:
    """The data less these groups, and the data of these groups, which has no say in the rate, window or classes."""
    check_lengths(window=window, hop=hop, stride=stride)
    recordings = _recordings(data, reading, None, None, True)
    groups = {one.group for one in recordings}
    if None in groups:
        raise TsedgeError("--test-groups needs groups: give --group COLUMN, or {group} in --pattern")
    for name in names:
        if _group_key(name) not in {_group_key(str(group)) for group in groups}:
            raise unknown("group", name, in_order(map(str, groups)))

    test_keys = set(map(_group_key, names))
    test = [one for one in recordings if _group_key(str(one.group)) in test_keys]
    training = [one for one in recordings if _group_key(str(one.group)) not in test_keys]
    if not training:
        raise TsedgeError("--test-groups names every group, which leaves nothing to train on")

    # A label to ignore is no mistake where only the test groups have it.
    only_in_test = _label_keys(test) - _label_keys(training)
    ignored = tuple(label for label in reading.ignore_labels if label_key(label) not in only_in_test)
    dataset = _dataset(training, replace(reading, ignore_labels=ignored), window, hop, stride, True)
    corpus = dataset.corpus
    return dataset, assemble(test, reading, corpus.inputs, corpus.labels, dataset.window if corpus.whole else None)


def _label_keys(recordings: Sequence[Recording]) -> set[str]:
    return {label_key(name) for one in recordings if one.labels for name in one.labels.names}


def _dataset(
    recordings: Sequence[Recording],
    reading: ReadOptions,
    window: Length | None,
    hop: Length | None,
    stride: Length | None,
    labelled: bool,
) -> Dataset:
    series = None
    if all(one.whole for one in recordings):
        series = int(np.median([len(one.values) for one in recordings]))
        asked = series if window is None else in_samples("window", window, reading.rate)
        series = asked if asked >= series else None
        limits.check("samples in a window", series or 0, limits.WINDOW)
    corpus = assemble(recordings, reading, length=series, labelled=labelled)
    if not len(corpus.spans):
        raise TsedgeError("the data has no complete, labelled sample")
    rate, used = corpus.inputs.rate, int(np.diff(corpus.spans, axis=1).sum())
    if 2 * used < len(corpus.samples) and not reading.ignore_labels:
        log.warning("%d of %d samples have no label and are left out", len(corpus.samples) - used, len(corpus.samples))
    _check_durations(corpus, window=window, hop=hop, stride=stride)
    size = series or (default_window(corpus) if window is None else in_samples("window", window, rate))
    dense = min(size, max(1, size // 4, len(corpus.samples) // _ENOUGH))
    return Dataset(
        without_copies(corpus, size),
        size,
        max(1, size // 8) if hop is None else in_samples("hop", hop, rate),
        dense if stride is None else in_samples("stride", stride, rate),
    )


def _check_durations(corpus: Corpus, **lengths: Length | None) -> None:
    """A duration is refused where the rate may be a thousand times the one that was guessed."""
    guess = corpus.guessed_unit
    for option, length in lengths.items():
        if guess and guess.rival and length is not None and is_duration(length):
            raise TsedgeError(
                f"--{option} {length} depends on the unit of column {quoted(guess.column)}, "
                f"which the data leaves open; give --time-unit {guess.unit} ({guess.rate:.4g} Hz) "
                f"or --time-unit {guess.rival} ({guess.rate:.4g} kHz)"
            )


def for_model(
    data: Data,
    reading: ReadOptions,
    inputs: Inputs,
    labels: Sequence[str],
    window: int,
    whole: bool,
    labelled: bool = True,
) -> Corpus:
    """Data in a trained model's channels, rate and class order. Classes that it lacks come last."""
    check_kind(data)
    if not isinstance(data, tuple) and (parts := official_parts(Path(data))):
        data = parts[1]
        log.info("reading the test part, %s", data)
    recordings = _recordings(data, reading, inputs, labels, labelled)
    series = all(one.whole for one in recordings) and (whole or all(len(one.values) == window for one in recordings))
    corpus = assemble(recordings, reading, inputs, labels, window if series else None, labelled)
    if not count_windows(corpus.spans, window, 1).any():
        longest = np.diff(corpus.spans, axis=1).max(initial=0)
        raise TsedgeError(
            f"{'the array' if isinstance(data, tuple) else data} gives no window: "
            f"its longest unbroken stretch has {longest} samples, and the model needs {window}"
        )
    _report_short(corpus, window)
    return corpus
