"""The C counterpart of each decoder. Another task adds a function here, and a pair of templates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tsedge.runtime.decoders.base import Decoder
from tsedge.runtime.decoders.classes import ClassDecoder
from tsedge.runtime.decoders.prototypes import PrototypeDecoder
from tsedge.runtime.events import EventRules, TrackRules
from tsedge.storage.tensor_names import EMBEDDING
from tsedge_exporters.targets.c.interface.sensor_faults import faults_described_as, problems
from tsedge_exporters.targets.c.interface.text import identifiers
from tsedge_exporters.targets.c.step_code import StepCode

# Of code and fixed tables, on a Cortex-M4 at -O2.
_LABEL_AND_EVENT_BYTES = 1000
_REJECTION_BYTES = 200

_LARGEST_FLOAT = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class DecoderCode:
    templates: str  # the stem of two templates, which go into the header and into the source
    output_names: list[str]  # of the values that a push returns
    values: Mapping[str, Any] = field(default_factory=dict)  # for those templates
    flash_bytes: int = 0


@dataclass(frozen=True)
class _ExpectedFault:
    """One that is part of an enrolled class. All are positions."""

    label: int
    problem: int
    channels: tuple[int, ...]


def decoder_code(decoder: Decoder, step: StepCode) -> DecoderCode:
    """A subclass may decide in another way than its base, so only the very classes count."""
    return _WRITERS.get(type(decoder), _outputs_only)(decoder, step)


def _outputs_only(decoder: Decoder, step: StepCode) -> DecoderCode:
    count = step.outputs[decoder.output].count
    numbers = [str(position) for position in range(count)]
    names = next(names for names in (decoder.card.value_names, decoder.labels, numbers) if len(names) == count)
    return DecoderCode("outputs_only", list(names))


def _classes(decoder: ClassDecoder, step: StepCode) -> DecoderCode:
    card = decoder.card
    rules = EventRules.of(card.events, card.hop, card.window)
    background = card.events.background
    values = {
        "label_constants": identifiers(decoder.labels),
        "rules": [_in_float32(track) for track in (rules.labelled, rules.unknown, rules.faults)],
        "background": decoder.labels.index(background) if background in decoder.labels else None,
        "rejection": None,
    }
    return DecoderCode("classes", decoder.labels, values, _LABEL_AND_EVENT_BYTES)


def _prototypes(decoder: PrototypeDecoder, step: StepCode) -> DecoderCode:
    card = decoder.card
    squared_radii = np.minimum(np.square(decoder.radii), _LARGEST_FLOAT).astype(np.float32)
    expected_faults = [
        _ExpectedFault(decoder.labels.index(label), problems(card).index(fault.problem), fault.channels)
        for label, descriptions in decoder.expected_faults.items()
        for description in descriptions
        for fault in faults_described_as(description, card)
    ]
    rejection = {
        "embedding": step.outputs[EMBEDDING],
        "prototypes": decoder.prototypes,
        "squared_radii": squared_radii,
        "expected_faults": expected_faults,
    }
    expected_fault_bytes = len(expected_faults) * (len(card.channels) + 4)  # with a label, a problem and padding
    table_bytes = decoder.prototypes.nbytes + squared_radii.nbytes + expected_fault_bytes

    classes = _classes(decoder, step)
    flash_bytes = classes.flash_bytes + _REJECTION_BYTES + table_bytes
    return replace(classes, values={**classes.values, "rejection": rejection}, flash_bytes=flash_bytes)


def _in_float32(rules: TrackRules) -> TrackRules:
    return replace(rules, enter=_rounded_up(rules.enter), leave=_rounded_up(rules.leave))


def _rounded_up(threshold: float) -> float:
    """The float32 that a probability reaches exactly when it reaches the threshold. The nearest to 0.7 is below it."""
    nearest = np.float32(threshold)
    return float(nearest if float(nearest) >= threshold else np.nextafter(nearest, np.float32(np.inf)))


_WRITERS: dict[type[Decoder], Callable[[Any, StepCode], DecoderCode]] = {
    ClassDecoder: _classes,
    PrototypeDecoder: _prototypes,
}
