"""A corpus with its window, hop and stride: what training starts from."""

import hashlib
import logging
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from tsedge.data.corpus import Corpus, span_lengths
from tsedge.data.needs import ModelNeeds
from tsedge.data.windows import Windows, cut
from tsedge.data.wording import MOST_FILES
from tsedge.errors import TsedgeError, quoted
from tsedge.signal.clock import MAX_HOLE

log = logging.getLogger(__name__)

# A file or folder, or (X, y) or (X, y, groups) with X of shape (cases, channels, time).
Data = str | PathLike[str] | tuple[Any, ...]
_MOST_ARRAYS = 3  # X, y and groups


def check_kind(data: object) -> None:
    """Refuse what is no `Data`."""
    is_path = isinstance(data, str | PathLike)
    is_arrays = isinstance(data, tuple) and 1 <= len(data) <= _MOST_ARRAYS
    if not is_path and not is_arrays:
        raise TsedgeError(
            f"data must be one path, or a tuple (X, y) with X of shape (cases, channels, time), not a "
            f"{type(data).__name__}. Save a table with to_parquet or to_csv, and several in one folder"
        )


@dataclass(frozen=True)
class Dataset:
    corpus: Corpus
    window: int
    hop: int  # between decisions
    stride: int  # between training windows

    @cached_property
    def windows(self) -> Windows:
        """The training windows."""
        return cut(self.corpus, self.window, self.stride)

    @property
    def model_needs(self) -> ModelNeeds:
        """What a model that is trained on this will need of other data."""
        return ModelNeeds(self.corpus.inputs, self.corpus.labels, self.window, whole_series=self.corpus.whole)

    def digest(self, *more: object) -> str:
        """Changes with the samples, the windows, the groups and `more`."""
        groups = [origin.group for origin in self.corpus.origins]
        digest = hashlib.sha256(repr((self.window, groups, more)).encode())
        for array in (self.corpus.samples, self.windows.starts, self.windows.targets):
            digest.update(array.data)
        return digest.hexdigest()

    def check_classes(self) -> None:
        """For tasks with classes: refuse fewer than two, or one without windows, and say why it has none."""
        labels = self.corpus.labels
        if len(labels) < 2:
            found = quoted(labels[0]) if labels else "none"
            raise TsedgeError(f"training needs at least two classes, but the data has {found}")
        without_windows = np.flatnonzero(self.windows.class_counts() == 0)
        if len(without_windows):
            target = int(without_windows[0])
            raise TsedgeError(f"class {quoted(labels[target])} gets no windows: {self._why_no_windows(target)}")

    def check_windows(self) -> None:
        """For any task: refuse data that gives no window, and name the recordings that give none."""
        if not len(self.windows):
            longest = span_lengths(self.corpus.spans).max(initial=0)
            raise TsedgeError(f"the data gives no window: {self._too_short(longest)}")
        report_short_recordings(self.corpus, self.window)

    def _why_no_windows(self, target: int) -> str:
        corpus = self.corpus
        pieces, targets = corpus.pieces()
        its_pieces = pieces[targets == target]
        if not len(its_pieces):
            return "all its samples are missing"

        its_spans = np.searchsorted(corpus.spans[:, 0], its_pieces[:, 0], "right") - 1
        longest_span = span_lengths(corpus.spans[its_spans]).max()
        if longest_span < self.window:
            return self._too_short(longest_span)
        longest_run = span_lengths(its_pieces).max()
        return (
            f"its longest run has {longest_run} samples, and it is the majority in no window of {self.window} cut "
            f"every {self.stride}. Use a shorter --window or --stride, or --ignore-label"
        )

    def _too_short(self, longest_span: int) -> str:
        why_broken = f" (more than {MAX_HOLE} missing samples break a recording)" if self.corpus.gaps else ""
        return f"its longest unbroken stretch has {longest_span} samples{why_broken}, fewer than --window {self.window}"


def report_short_recordings(corpus: Corpus, window: int) -> None:
    recording_of_span = corpus.recording_at(corpus.spans[:, 0])
    long_enough = recording_of_span[span_lengths(corpus.spans) >= window]
    short = [corpus.origins[at].name for at in np.setdiff1d(recording_of_span, long_enough)]
    if len(short) == 1:
        log.warning("%s has no %d unbroken samples and gives no window", short[0], window)
    elif short:
        examples = ", ".join(short[:MOST_FILES])
        log.warning(
            "%d recordings have no %d unbroken samples and give no window, such as %s", len(short), window, examples
        )
