"""Finds the columns that describe the samples: the label, the group, and other annotations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tsedge.errors import quoted
from tsedge.read_options import Inputs, ReadOptions, is_numbered
from tsedge.tables import cells
from tsedge.tables.columns import find_column
from tsedge.tables.evidence import Column
from tsedge.tables.mixed_sources import names_a_source

_LABEL = re.compile(r"(class|activity)?[ _]?(label|class|activity|gesture|target|annotation)([ _]?(id|name))?")
_LABEL_OR_MEASUREMENT = re.compile(r"activity|target|annotation")
_ANNOTATION = re.compile(
    r"(anomaly|change[ _]?point|event|subject|user|participant|session|trial)([ _]?(id|no\.?|nr\.?|number))?"
    r"|\w+[ _]id"
)
_NEVER_LABEL = re.compile(r"session|trial|change")

_FEW_VALUES = 8  # an annotation with more different values must change seldom
_MIN_ANNOTATION_RUN = 4  # rows that a value of such an annotation lasts, on average
_MIN_LABEL_RUN = 20  # rows that a label lasts, on average


@dataclass(frozen=True)
class LabelAndGroup:
    """The positions of the two columns."""

    label: int | None
    group: int | None
    doubted_label: str | None = None  # the label column's name, if that could also be a measurement's

    @property
    def notes(self) -> list[str]:
        if self.doubted_label is None:
            return []
        return [f"the labels are those of column {quoted(self.doubted_label)} (--label or --pattern name others)"]


def find_label_and_group(
    table: Sequence[Column], channels: Sequence[int], options: ReadOptions, expected: Inputs | None
) -> LabelAndGroup:
    """The columns that the options name, or else one that is named like labels and is none of the named `channels`."""
    names = [column.name for column in table]
    label = find_column(names, options.label)
    group = find_column(names, options.group)

    numeric = [column for column in table if not column.is_text]
    if expected and not channels and len(numeric) == len(expected.channels):
        # A table without a header that has exactly the model's number of numeric columns holds no others.
        needed = {column.position for column in numeric if is_numbered(column.name)}
        if label in needed:
            label = None
        if group in needed:
            group = None

    options_give_labels = options.label or options.labels_in_paths or options.intervals
    if label is not None or options_give_labels:
        return LabelAndGroup(label, group)
    for column in table:
        if column.position != group and column.position not in channels and names_labels(column.name):
            is_doubted = not expected and not column.is_text and _may_name_a_measurement(column.name)
            return LabelAndGroup(column.position, group, doubted_label=column.name if is_doubted else None)
    return LabelAndGroup(None, group)


def names_labels(name: str) -> bool:
    return _LABEL.fullmatch(cells.key(name)) is not None


def is_numeric_annotation(column: Column) -> bool:
    """Whether a column of numbers is named like an annotation, and behaves like one.

    A `target` with decimals, or an `activity` that changes from row to row, is a measurement.
    """
    if column.is_text or not (names_labels(column.name) or _ANNOTATION.fullmatch(cells.key(column.name))):
        return False
    changes_often = np.count_nonzero(column.steps) > len(column.steps) // _MIN_ANNOTATION_RUN
    if changes_often and column.distinct > _FEW_VALUES:
        return False
    return column.is_whole or not _may_name_a_measurement(column.name)


def may_hold_labels(column: Column) -> bool:
    """Whether a column that is left out holds a few values in long runs, and is not named as something else."""
    if names_a_source(column.name, is_text=column.is_text) or _NEVER_LABEL.match(cells.key(column.name)):
        return False
    changes = sum(first != second for first, second in pairwise(column.filled))
    return 0 < changes <= len(column.filled) // _MIN_LABEL_RUN


def _may_name_a_measurement(name: str) -> bool:
    return _LABEL_OR_MEASUREMENT.fullmatch(cells.key(name)) is not None
