"""The range of each channel, and the signs of a failed or saturated sensor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import Corpus, span_lengths
from tsedge.plugin.sections import Block, Cell, Note, Section, Table
from tsedge.reports.data_page import wording

MOST_ROWS = 64
_BLOCK_VALUES = 1 << 18  # handled at once, which bounds the temporary arrays
_CLIPPED_SHARE = 0.001  # of the samples, at a channel's least or greatest value
_LEAST_CLIPPED = 20  # samples; in small data, a few make up that share by chance
_DIGITS_OF_DEVIATION = 3
_MOST_DECIMALS = 6  # smaller values are written with a power of ten


@dataclass(frozen=True)
class ChannelFigures:
    """Of all samples that training can use. Each array has a value for each channel."""

    samples: int
    least: Array
    greatest: Array
    mean: Array
    deviation: Array
    at_limits: Array  # samples that equal `least` or `greatest`
    constant_in: list[Array]  # the positions of the recordings in which the channel never changes

    @property
    def is_constant(self) -> Array:
        is_constant: Array = self.least == self.greatest
        return is_constant


def measure(corpus: Corpus) -> ChannelFigures:
    least_by_recording = _reduce_recordings(np.minimum, corpus)
    greatest_by_recording = _reduce_recordings(np.maximum, corpus)
    in_use = corpus.recordings_in_use()
    least = least_by_recording.min(axis=0)
    greatest = greatest_by_recording.max(axis=0)

    # The sums are of the heights above `least`, so that a large offset costs the deviation no precision.
    sums = np.zeros(len(least))
    sums_of_squares = np.zeros(len(least))
    at_limits = np.zeros(len(least), int)
    for block in _blocks_in_spans(corpus):
        heights = block - least[:, None].astype(float)
        sums += heights.sum(axis=1)
        sums_of_squares += np.square(heights).sum(axis=1)
        at_limits += ((block == least[:, None]) | (block == greatest[:, None])).sum(axis=1)

    samples = int(span_lengths(corpus.spans).sum())
    mean_height = sums / samples
    return ChannelFigures(
        samples=samples,
        least=least,
        greatest=greatest,
        mean=least + mean_height,
        deviation=np.sqrt(np.maximum(0, sums_of_squares / samples - mean_height**2)),
        at_limits=at_limits,
        constant_in=[in_use[is_flat] for is_flat in (least_by_recording == greatest_by_recording).T],
    )


def _reduce_recordings(extreme: np.ufunc, corpus: Corpus) -> Array:
    """The minimum or maximum over the spans of each recording that has any, in the shape (recordings, channels)."""
    edges = corpus.spans.ravel()
    up_to_last_stop = corpus.samples[: edges[-1]]
    of_spans = extreme.reduceat(up_to_last_stop, edges[:-1])[::2]  # every other result is of what lies between spans
    _, first_spans = np.unique(corpus.recording_at(corpus.spans[:, 0]), return_index=True)
    of_recordings: Array = extreme.reduceat(of_spans, first_spans)
    return of_recordings


def _blocks_in_spans(corpus: Corpus) -> Iterator[Array]:
    """All samples that lie in spans, in blocks of the shape (channels, samples)."""
    rows = _BLOCK_VALUES // corpus.samples.shape[1]
    for first in range(0, len(corpus.samples), rows):
        block = corpus.samples[first : first + rows]
        yield np.ascontiguousarray(block[corpus.in_spans(first + np.arange(len(block)))].T)


def section(corpus: Corpus, figures: ChannelFigures, data: Path) -> Section:
    channels = corpus.inputs.channels
    findings = [_findings(corpus, figures, channel, data) for channel in range(len(channels))]
    with_findings_first = sorted(range(len(channels)), key=lambda channel: not findings[channel])

    rows = []
    for channel in sorted(with_findings_first[:MOST_ROWS]):
        row: list[str | Cell] = [wording.name(channels[channel]), *_numbers(figures, channel)]
        row.append(Cell(findings[channel], shade=wording.WARNING_SHADE, align="left") if findings[channel] else "")
        rows.append(row)

    blocks: list[Block] = []
    if constant := [channels[channel] for channel in np.flatnonzero(figures.is_constant)]:
        blocks.append(Note(f"Constant in all the data, and so in none of the plots: {wording.names(constant)}."))
    blocks.append(Table(["channel", "least", "mean", "greatest", "standard deviation", ""], rows))
    if len(channels) > MOST_ROWS:
        blocks.append(wording.remark(f"{MOST_ROWS} of {len(channels):,} channels; those with a remark go first."))
    return Section("Channels", blocks, wide=True)


def _numbers(figures: ChannelFigures, channel: int) -> list[str]:
    """The least, mean and greatest value and the deviation, with as many decimals as the deviation calls for."""
    values = [by_channel[channel] for by_channel in (figures.least, figures.mean, figures.greatest, figures.deviation)]
    if figures.is_constant[channel]:
        return [f"{value:g}" for value in values]
    decimals = _DIGITS_OF_DEVIATION - 1 - math.floor(math.log10(figures.deviation[channel]))
    if decimals > _MOST_DECIMALS:
        return [f"{value:.7g}" for value in values]
    decimals = max(0, decimals)
    return [f"{round(float(value), decimals) or 0:,.{decimals}f}" for value in values]  # `or 0` drops the sign of -0


def _findings(corpus: Corpus, figures: ChannelFigures, channel: int, data: Path) -> str:
    """Empty for a channel that looks sound."""
    if figures.is_constant[channel]:
        return "constant"
    findings = []
    constant_in = figures.constant_in[channel]
    if len(constant_in):
        more = f" and {len(constant_in) - 1:,} more" if len(constant_in) > 1 else ""
        findings.append(f"constant in {wording.recording_name(corpus.origins[constant_in[0]], data)}{more}")
    at_limits = figures.at_limits[channel]
    if at_limits >= max(_LEAST_CLIPPED, _CLIPPED_SHARE * figures.samples):
        share = wording.share(at_limits, figures.samples)
        findings.append(f"may be clipped: {share} of samples are its least or greatest value")
    return "; ".join(findings)
