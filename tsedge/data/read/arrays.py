"""Recordings from arrays of cases, as aeon and sktime hold them."""

from typing import Any

import numpy as np

from tsedge.data.label.classes import refuse_measured_labels
from tsedge.data.recordings import Recording, Runs
from tsedge.errors import TsedgeError


def check_order(name: str, cases: Any, channels: int) -> None:
    """For training, where no model says how many channels there are. Up to `channels` steps are suspect."""
    shape: tuple[int, ...] = getattr(cases, "shape", ())
    if len(shape) == 3 and shape[2] <= channels and shape[1] > 4 * shape[2]:
        raise TsedgeError(f"{name}: X is {shape}, which looks like (cases, time, channels); use X.transpose(0, 2, 1)")


def check_labels(name: str, labels: Any) -> None:
    """Labels that are given as text are names, whatever they look like."""
    if labels is None:
        return
    given = np.ravel(labels)
    if given.dtype.kind in "fiu" or (given.dtype.kind == "O" and not any(isinstance(one, str) for one in given)):
        changes = np.r_[True, given[1:] != given[:-1]][: len(given)]
        refuse_measured_labels(given[changes].astype(str).tolist(), f"{name}: y")


def from_arrays(name: str, cases: Any, labels: Any = None, groups: Any = None) -> list[Recording]:
    """`cases` is (cases, channels, time), (cases, time), or a list of (channels, time) of any lengths."""
    try:
        with np.errstate(over="ignore"):
            series = [
                np.asarray(case, np.float32) for case in (cases if isinstance(cases, list) else np.asarray(cases))
            ]
    except (TypeError, ValueError) as error:
        raise TsedgeError(f"{name} must hold numbers of shape (cases, channels, time): {error}") from None
    if not series or any(case.ndim not in (1, 2) or not case.size for case in series):
        raise TsedgeError(f"{name} must have the shape (cases, channels, time), with at least one of each")
    texts = []
    for what, column in {"labels": labels, "groups": groups}.items():
        if column is not None and np.shape(column) not in ((len(series),), (len(series), 1)):
            raise TsedgeError(f"{name} has {len(series)} cases, but its {what} have the shape {np.shape(column)}")
        texts.append([None] * len(series) if column is None else np.ravel(column).astype(str).tolist())
    check_labels(name, labels)
    return [
        Recording(
            f"{name}:{number}",
            np.atleast_2d(case).T,
            labels=None if label is None else Runs.constant(label),
            group=group,
            whole=True,
        )
        for number, (case, label, group) in enumerate(zip(series, *texts, strict=True), 1)
    ]
