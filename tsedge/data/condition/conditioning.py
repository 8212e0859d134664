"""The condition stage."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from tsedge.data.condition import rates, whole_series
from tsedge.data.condition.builder import CorpusBuilder
from tsedge.data.condition.classes import find_classes
from tsedge.data.condition.pieces import ConditionedRecording
from tsedge.data.corpus import Corpus, span_lengths
from tsedge.data.label.labelling import Labelled
from tsedge.data.purpose import Purpose
from tsedge.data.recordings import Recording
from tsedge.data.wording import shortened
from tsedge.errors import TsedgeError
from tsedge.read_options import Inputs, ReadOptions
from tsedge.signal.rate_report import report_rate
from tsedge.signal.rates import same_rate

log = logging.getLogger(__name__)

_LEAST_LABELLED_SHARE = 0.5  # of the samples; with less, the user is told


def condition(labelled: Labelled, purpose: Purpose) -> Corpus:
    """The corpus in the model's rate and class order, or else in those that the recordings themselves suggest."""
    series_length = whole_series.common_length(labelled.recordings, purpose)
    classes = find_classes(labelled.recordings, purpose)
    settled = rates.settle(labelled.recordings, purpose)

    builder = CorpusBuilder(settled.inputs, classes)
    if series_length:
        corpus = _of_whole_series(settled, series_length, builder)
    else:
        corpus = _of_recordings(settled, purpose, builder)
    if purpose.model is None:
        _check_labelled_samples(corpus, purpose.options)
    return replace(corpus, guessed_unit=settled.guess)


def _of_whole_series(settled: rates.Settled, length: int, builder: CorpusBuilder) -> Corpus:
    recordings = settled.recordings
    changed = sum(len(recording.values) != length for recording in recordings)
    if changed:
        log.warning(
            "%d of %d series are stretched or squeezed to the model's %d steps", changed, len(recordings), length
        )
    for recording in recordings:
        builder.add(recording, [whole_series.stretched(recording, length)], rate=None)
    return replace(builder.finish(), whole=True)


def _of_recordings(settled: rates.Settled, purpose: Purpose, builder: CorpusBuilder) -> Corpus:
    options = purpose.options
    inputs = settled.inputs
    if settled.guess:
        # Recordings at other rates may lean on the unit that was guessed for most, since only their ratio counts.
        inputs = replace(inputs, time_unit=settled.guess.unit)

    conditioned = []
    for recording in settled.recordings:
        one = ConditionedRecording(recording, options, inputs)
        builder.add(one.recording, one.pieces(), one.rate)
        conditioned.append(one)
    _report_rates(conditioned, inputs, purpose)
    if purpose.model:
        _report_unused_rate_option(settled.recordings, options.rate)
    return replace(
        builder.finish(),
        gaps=sum(one.conditioner.gaps for one in conditioned),
        filled=sum(one.conditioner.missing for one in conditioned),
        repeats=sum(one.timeline.sorter.repeats for one in conditioned if one.timeline),
    )


def _report_rates(conditioned: Sequence[ConditionedRecording], inputs: Inputs, purpose: Purpose) -> None:
    """Each kind of remark once, with the first recording that it concerns."""
    by_kind: dict[str, list[ConditionedRecording]] = {}
    for one in conditioned:
        rate = one.rate or purpose.options.rate
        if rate is None:
            kind = "no rate"
        elif inputs.rate is None or same_rate(rate, inputs.rate):
            kind = "same rate"
        else:
            kind = "resampled"
        by_kind.setdefault(kind, []).append(one)

    for kind, alike in by_kind.items():
        name = shortened([one.recording.name for one in alike], most=1)
        if purpose.model:
            report_rate(name, alike[0].timeline, alike[0].recording.rate or purpose.options.rate, inputs.rate)
        elif kind == "resampled" and alike[0].recording.rate:
            log.info("%s: resampling from the %g Hz that the file states to %g Hz", name, alike[0].rate, inputs.rate)
        elif kind == "no rate" and inputs.rate:
            log.warning("%s shows no rate, so it is assumed to be at the %g Hz of the others", name, inputs.rate)


def _report_unused_rate_option(recordings: Sequence[Recording], given: float | None) -> None:
    """For a trained model, --rate is only that of the files which state none."""
    for recording in recordings:
        if given and recording.rate and not same_rate(given, recording.rate):
            log.warning("%s states a rate of %g Hz, which goes before --rate %g", recording.name, recording.rate, given)
            return


def _check_labelled_samples(corpus: Corpus, options: ReadOptions) -> None:
    if not len(corpus.spans):
        raise TsedgeError("the data has no complete, labelled sample")
    total = len(corpus.samples)
    labelled = int(span_lengths(corpus.spans).sum())
    if labelled < _LEAST_LABELLED_SHARE * total and not options.ignore_labels:
        log.warning("%d of %d samples have no label and are left out", total - labelled, total)
