"""Lays conditioned recordings end to end."""

from collections.abc import Iterable

import numpy as np

from tsedge.arrays import Array
from tsedge.data.condition.classes import Classes
from tsedge.data.corpus import NO_LABEL, Corpus, Origin
from tsedge.data.recordings import Recording
from tsedge.read_options import Inputs
from tsedge.signal.conditioner import Piece


class CorpusBuilder:
    """The arrays of a corpus while they grow. Where the classes label no samples, it keeps the samples' times."""

    def __init__(self, inputs: Inputs, classes: Classes) -> None:
        self._inputs = inputs
        self._labels = classes.names
        self._target_of = classes.targets
        self._size = 0
        self._origins: list[Origin] = []
        self._breaks: list[int] = []  # the first samples of recordings, and those after gaps

        # Byte arrays grow in place, where joining numpy arrays at the end would copy all samples.
        self._samples = bytearray()
        self._counts = bytearray()

        # An empty first run, so that a corpus without samples has one too.
        self._run_starts = [np.zeros(1, int)]
        self._run_targets = [np.full(1, NO_LABEL)]

    def add(self, recording: Recording, pieces: Iterable[Piece], rate: float | None) -> None:
        """`rate` is the recording's own, before resampling."""
        times = recording.times if self._target_of is None else None
        self._origins.append(Origin(recording.name, recording.group, start=self._size, rate=rate, times=times))
        label_starts, targets = self._runs_of(recording)
        for piece in pieces:
            if piece.fresh:
                self._breaks.append(self._size)
            if len(piece.values):
                self._add_runs(piece, label_starts, targets)
                self._add_samples(piece)

    def finish(self) -> Corpus:
        """The corpus of recordings that are cut into windows. The caller fills in what conditioning has counted."""
        run_starts, run_targets = self._merged_runs()
        return Corpus(
            samples=np.frombuffer(self._samples, np.float32).reshape(self._size, len(self._inputs.channels)),
            spans=self._labelled_spans(run_starts, run_targets),
            breaks=np.array(self._breaks, int),
            run_starts=run_starts,
            run_targets=run_targets,
            labels=self._labels,
            inputs=self._inputs,
            origins=tuple(self._origins),
            whole=False,
            counts=np.frombuffer(self._counts, np.int64) if self._target_of is None else None,
            gaps=0,
            filled=0,
        )

    def _runs_of(self, recording: Recording) -> tuple[Array, Array]:
        """The rows at which the labels of a recording start, and their targets."""
        if self._target_of is None or recording.labels is None:
            return np.zeros(1, int), np.zeros(1, int)
        targets = [self._target_of.get(name, NO_LABEL) for name in recording.labels.names]
        return np.array(recording.labels.starts), np.array(targets)

    def _add_runs(self, piece: Piece, label_starts: Array, targets: Array) -> None:
        rows = piece.counts - 1  # of the recording, for each sample of the piece
        first_run, last_run = np.searchsorted(label_starts, rows[[0, -1]], "right") - 1
        later_starts = np.searchsorted(rows, label_starts[first_run + 1 : last_run + 1])
        self._run_starts.append(self._size + np.concatenate([[0], later_starts]))
        self._run_targets.append(targets[first_run : last_run + 1])

    def _add_samples(self, piece: Piece) -> None:
        self._samples += np.ascontiguousarray(piece.values, np.float32).data
        if self._target_of is None:
            self._counts += piece.counts.astype(np.int64).data
        self._size += len(piece.values)

    def _merged_runs(self) -> tuple[Array, Array]:
        """The starts and targets of the runs, less those that are empty or go on with the target before them."""
        starts = np.concatenate(self._run_starts)
        targets = np.concatenate(self._run_targets)
        has_samples = np.diff(starts, append=max(self._size, 1)) > 0
        starts = starts[has_samples]
        targets = targets[has_samples]
        is_new_target = np.r_[True, targets[1:] != targets[:-1]]
        return starts[is_new_target], targets[is_new_target]

    def _labelled_spans(self, run_starts: Array, run_targets: Array) -> Array:
        """A span ends at every break, and at both ends of a run without a label."""
        is_unlabelled = run_targets == NO_LABEL
        follows_unlabelled = np.roll(is_unlabelled, 1)
        label_edges = run_starts[is_unlabelled | follows_unlabelled]
        edges = np.unique(np.r_[np.array(self._breaks, int), label_edges, self._size])
        spans = np.stack([edges[:-1], edges[1:]], axis=1)
        first_runs = np.searchsorted(run_starts, spans[:, 0], "right") - 1
        labelled: Array = spans[~is_unlabelled[first_runs]]
        return labelled
