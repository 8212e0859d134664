"""The read stage for data that is given as (X, y) or (X, y, groups)."""

from typing import Any

from tsedge.data.cases import check_order, from_arrays
from tsedge.data.purpose import Purpose
from tsedge.data.recordings import Recording

ARRAY_NAME = "the array"  # in messages
_MOST_SUSPECT_STEPS = 9  # a last axis this short more likely holds the channels of an inertial sensor than time


def read_arrays(arrays: tuple[Any, ...], purpose: Purpose) -> list[Recording]:
    cases = arrays[0]
    labels = arrays[1] if len(arrays) > 1 and purpose.labelled else None
    groups = arrays[2] if len(arrays) > 2 else None
    if purpose.model is None:
        check_order(ARRAY_NAME, cases, channels=_MOST_SUSPECT_STEPS)
    return from_arrays(ARRAY_NAME, cases, labels, groups)
