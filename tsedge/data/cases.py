"""For readers of data sets that come as arrays of cases, as aeon and sktime hold them, or whose labels are numbers."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from tsedge.arrays import Array, run_starts
from tsedge.data.recordings import Recording, Runs, is_label, label_key
from tsedge.errors import TsedgeError
from tsedge.tables import cells

_MIN_STEPS_PER_CHANNEL = 4  # a middle axis that is more than this many times the last one looks like time
_FEW_CLASSES = 20  # so many labels may each occur once, and still be classes
_SHOWN_NUMBERS = 3
_DECIMAL_NUMBER = re.compile(r"[+-]?\d*\.\d+(e[+-]?\d+)?", re.I)


def from_arrays(name: str, cases: Any, labels: Any = None, groups: Any = None) -> list[Recording]:
    """A recording for each case. `name` is what messages call the data.

    `cases` is (cases, channels, time), (cases, time), or a list of (channels, time) of any lengths.
    """
    series = _as_series(name, cases)
    label_texts = _text_per_case(name, "labels", labels, len(series))
    group_texts = _text_per_case(name, "groups", groups, len(series))
    check_labels(name, labels)

    recordings = []
    for index, case in enumerate(series):
        label = label_texts[index]
        recordings.append(
            Recording(
                name=f"{name}:{index + 1}",
                values=np.atleast_2d(case).T,
                labels=None if label is None else Runs.constant(label),
                group=group_texts[index],
                whole=True,
            )
        )
    return recordings


def check_order(name: str, cases: Any, channels: int) -> None:
    """Refuse an array that looks like (cases, time, channels). A last axis of up to `channels` is suspect.

    This is for training, where no model says how many channels there are.
    """
    shape: tuple[int, ...] = getattr(cases, "shape", ())
    if len(shape) != 3:
        return
    _, middle, last = shape
    if last <= channels and middle > _MIN_STEPS_PER_CHANNEL * last:
        raise TsedgeError(f"{name}: X is {shape}, which looks like (cases, time, channels); use X.transpose(0, 2, 1)")


def check_labels(name: str, labels: Any) -> None:
    """Refuse an array of labels that holds measurements. Labels given as text are names, whatever they look like."""
    if labels is None:
        return
    values = np.ravel(labels)
    if not _holds_numbers(values):
        return
    refuse_measured_labels(values[run_starts(values)].astype(str).tolist(), f"{name}: y")


def refuse_measured_labels(labels: Sequence[str], what: str) -> None:
    """Stop where the labels, one for each series or run of samples, are the values of a quantity.

    `what` says where they stand, as in "data.csv: column 'load'".
    """
    counts = Counter(label for label in labels if is_label(label) and not cells.is_missing(label))
    if not counts or not all(map(cells.is_number, counts)):
        return
    fractions = [label for label in counts if _has_fraction(label)]
    seen_once = [label for label, count in counts.items() if count == 1]
    most_occur_once = len(seen_once) > max(_FEW_CLASSES, counts.total() // 2)
    if fractions or (most_occur_once and not _are_class_codes(counts)):
        examples = (fractions or seen_once)[:_SHOWN_NUMBERS]
        raise TsedgeError(
            f"{what} holds numbers such as {', '.join(examples)}, which are measurements and not "
            "classes; tsedge does no regression. Give each class a name or a whole number"
        )


def _as_series(name: str, cases: Any) -> list[Array]:
    try:
        if not isinstance(cases, list):
            cases = np.asarray(cases)
        with np.errstate(over="ignore"):
            series = [np.asarray(case, np.float32) for case in cases]
    except (TypeError, ValueError) as error:
        raise TsedgeError(f"{name} must hold numbers of shape (cases, channels, time): {error}") from None
    if not series or any(case.ndim not in (1, 2) or case.size == 0 for case in series):
        raise TsedgeError(f"{name} must have the shape (cases, channels, time), with at least one of each")
    return series


def _text_per_case(name: str, what: str, column: Any, case_count: int) -> list[str | None]:
    if column is None:
        return [None] * case_count
    if np.shape(column) not in ((case_count,), (case_count, 1)):
        raise TsedgeError(f"{name} has {case_count} cases, but its {what} have the shape {np.shape(column)}")
    texts: list[str | None] = np.ravel(column).astype(str).tolist()
    return texts


def _holds_numbers(values: Array) -> bool:
    if values.dtype == object:
        return not any(isinstance(value, str) for value in values)
    return values.dtype.kind in "fiu"


def _has_fraction(number: str) -> bool:
    with_point = number.replace(",", ".")
    return bool(_DECIMAL_NUMBER.fullmatch(with_point)) and not float(with_point).is_integer()


def _are_class_codes(numbers: Collection[str]) -> bool:
    """Whether the numbers are 0, 1, 2 and so on, or 1, 2, 3 and so on."""
    keys = set(map(label_key, numbers))
    from_zero = {str(code) for code in range(len(keys))}
    from_one = {str(code + 1) for code in range(len(keys))}
    return keys in (from_zero, from_one)
