"""Recordings at one rate, with holes filled and gaps marked, laid end to end in one array."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsedge.data.classes import find_classes
from tsedge.data.recordings import Recording, Times
from tsedge.errors import TsedgeError
from tsedge.samples import Array
from tsedge.samples.conditioner import Conditioner, Piece, hold, is_clean
from tsedge.samples.reading import Inputs, Reading
from tsedge.samples.resample import rate_ratio
from tsedge.samples.timing import Clock, measure, same_rate

log = logging.getLogger(__name__)

NO_LABEL = -1
_BLOCK = 1 << 16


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

    def recording_at(self, positions: Array) -> Array:
        return np.searchsorted([origin.start for origin in self.origins], positions, "right") - 1

    @property
    def continuous(self) -> bool:
        """Whether labels change within stretches, so that there are events to find."""
        first, last = np.searchsorted(self.run_starts, [self.spans[:, 0], self.spans[:, 1] - 1], "right")
        return bool((first != last).any())


def assemble(
    recordings: Sequence[Recording],
    reading: Reading,
    expected: Inputs | None = None,
    known: Sequence[str] = (),
    length: int | None = None,
    labelled: bool = True,
) -> Corpus:
    """With `length`, every recording is one series and is stretched to that. `known` labels keep their places."""
    labels, targets = find_classes(recordings if labelled else [], reading, known)
    clocks = [measure(one.times.ticks) if one.times and not one.whole else None for one in recordings]
    rates = [_rate(one, clock, reading) for one, clock in zip(recordings, clocks, strict=True)]
    rate = expected.rate if expected else reading.rate or _commonest(rates, recordings)
    if length and (stretched := sum(len(one.values) != length for one in recordings)):
        log.warning("%d of %d series are stretched or squeezed to %d steps", stretched, len(recordings), length)
    samples, counts = bytearray(), bytearray()  # these grow in place, where joining arrays would copy them
    breaks, origins = [], []
    run_starts, run_targets = [np.zeros(1, int)], [np.full(1, NO_LABEL)]
    size = gaps = filled = 0
    for one, clock, own_rate in zip(recordings, clocks, rates, strict=True):
        origins.append(Origin(one.name, one.group, size, own_rate, None if labelled else one.times))
        try:
            conditioner = Conditioner(clock, 1.0 if length else rate_ratio(own_rate, rate))
        except TsedgeError as error:
            raise TsedgeError(f"{one.name}: {error}") from None
        starts = np.array(one.labels.starts if labelled and one.labels else [0])
        codes = np.array([targets.get(name, NO_LABEL) for name in one.labels.names] if labelled and one.labels else [0])
        for piece in _pieces(one, conditioner, length):
            breaks += [size] * piece.fresh
            if len(piece.values):
                first, last = np.searchsorted(starts, piece.counts[[0, -1]] - 1, "right")
                run_starts.append(size + np.r_[0, np.searchsorted(piece.counts - 1, starts[first:last])])
                run_targets.append(codes[first - 1 : last])
                samples += np.ascontiguousarray(piece.values, np.float32).data
                counts += b"" if labelled else piece.counts.astype(np.int64).data
                size += len(piece.values)
        gaps, filled = gaps + conditioner.gaps, filled + conditioner.missing
    runs = _merge_runs(np.concatenate(run_starts), np.concatenate(run_targets), size)
    first_named = next((one for one in recordings if one.channels), recordings[0])
    inputs = expected or Inputs(first_named.channel_names, rate, first_named.columns)
    return Corpus(
        np.frombuffer(samples, np.float32).reshape(size, len(inputs.channels)),
        _spans(np.array(breaks, int), *runs, size),
        *runs,
        labels,
        inputs,
        tuple(origins),
        length is not None,
        None if labelled else np.frombuffer(counts, np.int64),
        gaps,
        filled,
    )


def only(corpus: Corpus, recordings: Array) -> Corpus:
    """The corpus with the spans of the recordings marked True."""
    return replace(corpus, spans=corpus.spans[recordings[corpus.recording_at(corpus.spans[:, 0])]])


def _rate(recording: Recording, clock: Clock | None, reading: Reading) -> float | None:
    if clock and recording.times and recording.times.scale:
        return 1 / (clock.period * recording.times.scale)
    return reading.rate


def _commonest(rates: Sequence[float | None], recordings: Sequence[Recording]) -> float | None:
    """The rate at which most of the recorded time was sampled; of two, the lower."""
    seconds: Counter[float] = Counter()
    for rate, one in sorted(zip(rates, recordings, strict=True), key=lambda pair: pair[0] or 0):
        if rate:
            seconds[next((other for other in seconds if same_rate(rate, other)), rate)] += round(
                len(one.values) / rate * 1000
            )
    if not seconds:
        return None
    usual = seconds.most_common(1)[0][0]
    return float(f"{np.median([rate for rate in rates if rate and same_rate(rate, usual)]):.4g}")


def _pieces(recording: Recording, conditioner: Conditioner, length: int | None) -> Iterator[Piece]:
    values = recording.values
    if length:
        yield Piece(_stretch(recording, length), np.full(length, len(values)), True)
        return
    for at in range(0, len(values), _BLOCK):
        ticks = recording.times.ticks[at : at + _BLOCK] if recording.times and not recording.whole else None
        yield from conditioner.push(values[at : at + _BLOCK], ticks)
    yield from conditioner.finish()


def _stretch(recording: Recording, length: int) -> Array:
    """A whole series cannot be broken at a gap, so there every missing value is the last one."""
    values = recording.values if is_clean(recording.values) else hold(recording.values)
    if not len(values) or not is_clean(values):
        raise TsedgeError(f"{recording.name} has a channel without any value")
    if len(values) == length:
        return values
    positions = np.linspace(0, len(values) - 1, length)
    return np.stack([np.interp(positions, np.arange(len(values)), channel) for channel in values.T], axis=1)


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
