"""Recordings at one rate, with holes filled and gaps marked, laid end to end in one array."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsedge.arrays import Array
from tsedge.data.condition import rates
from tsedge.data.condition.conditioning import Conditioning, stretched, with_scale
from tsedge.data.label.classes import find_classes
from tsedge.data.recordings import Recording, Times
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.conditioner import Piece
from tsedge.signal.time_units import Guess
from tsedge.signal.timeline import report_rate
from tsedge.signal.timing import same_rate

log = logging.getLogger(__name__)

NO_LABEL = -1


@dataclass(frozen=True)
class Origin:
    """What remains of a recording besides its samples."""

    name: str
    group: str | None
    start: int  # in the corpus
    rate: float | None  # before resampling
    times: Times | None


@dataclass(frozen=True)
class Corpus:
    samples: Array  # (total, channels) float32, all finite
    spans: Array  # (n, 2) start and stop of each stretch that windows may be cut from
    run_starts: Array  # where the label changes
    run_targets: Array  # position in `labels`, or NO_LABEL
    labels: tuple[str, ...]
    inputs: Inputs
    origins: tuple[Origin, ...]
    whole: bool  # every span is one series
    counts: Array | None  # each sample's number in its own recording, from 1; kept for predictions only
    gaps: int
    filled: int
    repeats: int = 0  # rows that came twice, and count once
    guessed_unit: Guess | None = None  # of the timestamps, where the rate rests on a guess

    def recording_at(self, positions: Array) -> Array:
        return np.searchsorted([origin.start for origin in self.origins], positions, "right") - 1

    @property
    def continuous(self) -> bool:
        """Whether labels change within stretches, so that there are events to find."""
        first, last = np.searchsorted(self.run_starts, [self.spans[:, 0], self.spans[:, 1] - 1], "right")
        return bool((first != last).any())


def assemble(
    recordings: Sequence[Recording],
    reading: ReadOptions,
    expected: Inputs | None = None,
    known: Sequence[str] = (),
    length: int | None = None,
    labelled: bool = True,
) -> Corpus:
    """With `length`, every recording is one series and is stretched to that. `known` labels keep their places."""
    labels, targets = find_classes(recordings if labelled else [], reading, known)
    inputs, guess = expected, None
    if inputs is None:
        settled = rates.settle(recordings, reading)
        first_named = next((one for one in recordings if one.channels), recordings[0])
        inputs = Inputs(first_named.channel_names, settled.rate, first_named.columns, settled.time_scale)
        recordings, guess = list(map(with_scale, recordings, settled.scales)), settled.guess
    if length and (count := sum(len(one.values) != length for one in recordings)):
        log.warning("%d of %d series are stretched or squeezed to the model's %d steps", count, len(recordings), length)
    # Recordings at other rates may lean on the unit that was guessed for most, since only their ratio counts.
    timing = replace(inputs, time_unit=guess.unit) if guess else inputs

    joined, done = _Joined(targets if labelled else None), []
    for one in recordings:
        if length:
            joined.add(one, [stretched(one, length)], rate=None)
        else:
            done.append(conditioning := Conditioning(one, reading, timing))
            rate = conditioning.timeline.rate if conditioning.timeline else reading.rate
            joined.add(conditioning.recording, conditioning.pieces(), rate)
    _report_rates(done, reading, inputs, training=expected is None)
    runs = _merge_runs(np.concatenate(joined.run_starts), np.concatenate(joined.run_targets), joined.size)
    return Corpus(
        samples=np.frombuffer(joined.samples, np.float32).reshape(joined.size, len(inputs.channels)),
        spans=_spans(np.array(joined.breaks, int), *runs, joined.size),
        run_starts=runs[0],
        run_targets=runs[1],
        labels=labels,
        inputs=inputs,
        origins=tuple(joined.origins),
        whole=length is not None,
        counts=None if labelled else np.frombuffer(joined.counts, np.int64),
        gaps=sum(one.conditioner.gaps for one in done),
        filled=sum(one.conditioner.missing for one in done),
        repeats=sum(one.timeline.sorter.repeats for one in done if one.timeline),
        guessed_unit=guess,
    )


def _report_rates(done: Sequence[Conditioning], reading: ReadOptions, inputs: Inputs, training: bool) -> None:
    """Each kind of remark once, with the first recording that it concerns."""
    kinds: dict[str, list[Conditioning]] = {}
    for one in done:
        rate = (one.timeline.rate if one.timeline else None) or reading.rate
        kind = "no rate" if rate is None else "same" if same_rate(rate, inputs.rate or rate) else "resampled"
        kinds.setdefault(kind, []).append(one)
    for kind, (first, *others) in kinds.items():
        name = first.recording.name + (f" (and {len(others)} more)" if others else "")
        if not training:
            report_rate(name, first.timeline, reading.rate, inputs.rate)
        elif kind == "no rate" and inputs.rate:
            log.warning("%s shows no rate, so it is assumed to be at the %g Hz of the others", name, inputs.rate)


class _Joined:
    """The arrays of a corpus while they grow. `targets` has the class of each label, or is None to keep times."""

    def __init__(self, targets: Mapping[str, int] | None) -> None:
        self._targets = targets
        self.size = 0
        self.samples, self.counts = bytearray(), bytearray()  # these grow in place, where joining would copy them
        self.breaks: list[int] = []
        self.origins: list[Origin] = []
        self.run_starts, self.run_targets = [np.zeros(1, int)], [np.full(1, NO_LABEL)]

    def add(self, recording: Recording, pieces: Iterable[Piece], rate: float | None) -> None:
        times = recording.times if self._targets is None else None
        self.origins.append(Origin(recording.name, recording.group, self.size, rate, times))
        starts, targets = np.zeros(1, int), np.zeros(1, int)
        if self._targets is not None and recording.labels:
            starts = np.array(recording.labels.starts)
            targets = np.array([self._targets.get(name, NO_LABEL) for name in recording.labels.names])
        for piece in pieces:
            if piece.fresh:
                self.breaks.append(self.size)
            if not len(piece.values):
                continue
            rows = piece.counts - 1
            first, last = np.searchsorted(starts, rows[[0, -1]], "right")
            self.run_starts.append(self.size + np.concatenate([[0], np.searchsorted(rows, starts[first:last])]))
            self.run_targets.append(targets[first - 1 : last])
            self.samples += np.ascontiguousarray(piece.values, np.float32).data
            if self._targets is None:
                self.counts += piece.counts.astype(np.int64).data
            self.size += len(piece.values)


def _merge_runs(starts: Array, targets: Array, size: int) -> tuple[Array, Array]:
    filled = np.diff(starts, append=max(size, 1)) > 0
    starts, targets = starts[filled], targets[filled]
    changed = np.r_[True, targets[1:] != targets[:-1]]
    return starts[changed], targets[changed]


def _spans(breaks: Array, run_starts: Array, run_targets: Array, size: int) -> Array:
    unlabelled = run_targets == NO_LABEL
    edges = np.unique(np.r_[breaks, run_starts[unlabelled | np.roll(unlabelled, 1)], size])
    spans = np.stack([edges[:-1], edges[1:]], axis=1)
    result: Array = spans[~unlabelled[np.searchsorted(run_starts, spans[:, 0], "right") - 1]]
    return result
