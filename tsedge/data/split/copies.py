"""Finds samples that are there twice, which would be on both sides of a split."""

import hashlib
import logging
from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus
from tsedge.errors import TsedgeError

log = logging.getLogger(__name__)


def _fingerprints(corpus: Corpus, spans: Array, window: int) -> list[object]:
    """Equal for spans with the same samples and first label. Those that are short or flat have nothing to leak."""
    targets = corpus.run_targets[np.searchsorted(corpus.run_starts, spans[:, 0], "right") - 1]
    found: list[object] = []
    for (start, stop), target in zip(spans.tolist(), targets.tolist(), strict=True):
        values = corpus.samples[start:stop]
        telling = len(values) >= window and (values[:: 1 + len(values) // 1024] != values[0]).any()
        found.append((target, hashlib.sha1(values.data, usedforsecurity=False).digest()) if telling else object())
    return found


def originals(corpus: Corpus, spans: Array, window: int) -> Array:
    """For each span, the position of the first that is the same."""
    first: dict[object, int] = {}
    return np.array([first.setdefault(key, at) for at, key in enumerate(_fingerprints(corpus, spans, window))], int)


def _name(corpus: Corpus, span: int) -> str:
    return corpus.origins[corpus.recording_at(corpus.spans[span, 0])].name


def without_copies(corpus: Corpus, window: int) -> Corpus:
    """Whole series stay, since repeating one is a way to weigh it; splits keep those together."""
    if corpus.whole or len(corpus.spans) < 2:
        return corpus
    first = originals(corpus, corpus.spans, window)
    copies = np.flatnonzero(first != np.arange(len(first)))
    if len(copies):
        more = f" (and {len(copies) - 1} more copies)" if len(copies) > 1 else ""
        log.warning("left out %s%s: a copy of %s", _name(corpus, copies[0]), more, _name(corpus, first[copies[0]]))
    return replace(corpus, spans=np.delete(corpus.spans, copies, axis=0))


def check_unseen(training: Corpus, test: Corpus, window: int) -> None:
    """The official splits of some archives share a few series, so that is only noted."""
    seen = {key: at for at, key in enumerate(_fingerprints(training, training.spans, window))}
    pairs = [(at, seen[key]) for at, key in enumerate(_fingerprints(test, test.spans, window)) if key in seen]
    if pairs and not test.whole:
        copy, original = _name(test, pairs[0][0]), _name(training, pairs[0][1])
        raise TsedgeError(f"the test recording {copy} has the same samples as {original} of the training data")
    if pairs:
        log.warning("%d of %d test series are also in the training data", len(pairs), len(test.spans))
