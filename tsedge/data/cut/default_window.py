"""The window of training data for which the user gives none."""

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus, span_lengths

_USUAL_SECONDS = 2
_MIN_USUAL_WINDOW = 32  # samples
_MAX_USUAL_WINDOW = 1024  # samples
_WINDOW_WITHOUT_RATE = 128  # samples
_MIN_WINDOW = 8  # samples, however short the runs of a class are

_LONGEST_CLIP = 256  # samples
_MIN_CLIPS_PER_CLASS = 2  # on average
_FRAGMENT_SHARE = 0.5  # a span below this share of its class's usual length was broken off by a gap, or cut short
_TOO_SHORT_PERCENT = 5  # of the clips may be shorter than the window


def default_window(corpus: Corpus) -> int:
    """The length of short clips; else the power of two nearest to 2 s, halved until every class can fill it."""
    clip_length = _clip_length(corpus)
    if clip_length:
        return clip_length
    window = _usual_window(corpus.inputs.rate)
    longest = _longest_for_every_class(corpus)
    while window > _MIN_WINDOW and window > longest:
        window //= 2
    return window


def _usual_window(rate: float | None) -> int:
    if not rate:
        return _WINDOW_WITHOUT_RATE
    power_of_two = 2 ** round(np.log2(_USUAL_SECONDS * rate))
    return int(np.clip(power_of_two, _MIN_USUAL_WINDOW, _MAX_USUAL_WINDOW))


def _longest_for_every_class(corpus: Corpus) -> int:
    """The greatest length that some span reaches, and some run of each class."""
    longest = span_lengths(corpus.spans).max()
    run_lengths = np.diff(corpus.run_starts, append=len(corpus.samples))
    for target in range(len(corpus.labels)):
        longest = min(longest, run_lengths[corpus.run_targets == target].max(initial=0))
    return int(longest)


def _clip_length(corpus: Corpus) -> int | None:
    """Where the data is short clips of one class each, a length that nearly all of them reach."""
    if corpus.continuous:
        return None
    lengths = span_lengths(corpus.spans)
    targets = corpus.target_at(corpus.spans[:, 0])
    usual_of_class = np.zeros_like(lengths)  # for each span
    for target in np.unique(targets):
        usual_of_class[targets == target] = _usual_length(lengths[targets == target])

    clips = lengths[lengths >= _FRAGMENT_SHARE * usual_of_class]
    if len(clips) < _MIN_CLIPS_PER_CLASS * len(corpus.labels) or np.median(clips) > _LONGEST_CLIP:
        return None
    reached_by_nearly_all = np.percentile(clips, _TOO_SHORT_PERCENT, method="lower")
    return int(min(reached_by_nearly_all, usual_of_class.min()))


def _usual_length(lengths: Array) -> int:
    """The length of the span that the median sample is in, so that many small spans weigh little."""
    rising = np.sort(lengths)
    median_span = np.searchsorted(np.cumsum(rising), rising.sum() / 2)
    return int(rising[median_span])
