"""Finds samples that are there twice, which would be on both sides of a split."""

import hashlib
import logging
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Dataset
from tsedge.errors import TsedgeError

log = logging.getLogger(__name__)

_PROBED_SAMPLES = 1024  # of a span, to see whether it is flat

_Fingerprint = tuple[int, bytes]  # the first target of a span, and a hash of its samples


def without_copies(dataset: Dataset) -> Dataset:
    """Whole series stay, since repeating one is a way to weigh it; splits keep those together."""
    corpus = dataset.corpus
    if corpus.whole or len(corpus.spans) < 2:
        return dataset
    original_of = originals(corpus, corpus.spans, dataset.window)
    copies = np.flatnonzero(original_of != np.arange(len(corpus.spans)))
    if not len(copies):
        return dataset

    copy = _recording_name(corpus, copies[0])
    original = _recording_name(corpus, original_of[copies[0]])
    more = f" (and {len(copies) - 1} more copies)" if len(copies) > 1 else ""
    log.warning("left out %s%s: a copy of %s", copy, more, original)
    return replace(dataset, corpus=replace(corpus, spans=np.delete(corpus.spans, copies, axis=0)))


def check_unseen(training: Corpus, test: Corpus, window: int) -> None:
    """Refuse test data that training has too. The official splits of some archives share a few series: those pass."""
    in_training = _fingerprints(training, training.spans, window)
    in_test = _fingerprints(test, test.spans, window)
    training_span_with = {fingerprint: span for span, fingerprint in in_training.items()}
    seen = [span for span, fingerprint in in_test.items() if fingerprint in training_span_with]
    if not seen:
        return
    if test.whole:
        log.warning("%d of %d test series are also in the training data", len(seen), len(test.spans))
        return
    copy = _recording_name(test, seen[0])
    original = _recording_name(training, training_span_with[in_test[seen[0]]])
    raise TsedgeError(f"the test recording {copy} has the same samples as {original} of the training data")


def originals(corpus: Corpus, spans: Array, window: int) -> Array:
    """For each span, the position of the first that is the same."""
    original_of = np.arange(len(spans))
    first_span_with: dict[_Fingerprint, int] = {}
    for span, fingerprint in _fingerprints(corpus, spans, window).items():
        original_of[span] = first_span_with.setdefault(fingerprint, span)
    return original_of


def _fingerprints(corpus: Corpus, spans: Array, window: int) -> dict[int, _Fingerprint]:
    """By the position of the span. Those that are short or flat have nothing to leak, and get none."""
    targets = corpus.target_at(spans[:, 0]).tolist()
    fingerprints = {}
    for span, (start, stop) in enumerate(spans.tolist()):
        values = corpus.samples[start:stop]
        if len(values) >= window and not _is_flat(values):
            fingerprints[span] = (targets[span], hashlib.sha1(values.data, usedforsecurity=False).digest())
    return fingerprints


def _is_flat(values: Array) -> bool:
    step = 1 + len(values) // _PROBED_SAMPLES
    return bool((values[::step] == values[0]).all())


def _recording_name(corpus: Corpus, span: int) -> str:
    return corpus.origins[corpus.recording_at(corpus.spans[span, 0])].name
