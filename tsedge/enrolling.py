"""`tsedge.enroll`: from example recordings to an enrolled class. Works on the base install."""

import logging
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted
from tsedge.evaluating import decide, windows_for
from tsedge.read_options import ReadOptions
from tsedge.runtime import enrolment
from tsedge.runtime.model import load

log = logging.getLogger(__name__)

MOST_WINDOWS = 256  # of each example
USUAL_FAULT = 0.1  # the share of the examples' windows from which a fault is part of the class


def enroll(model: str | PathLike[str], label: str, *examples: str | PathLike[str] | Array, **reading: Any) -> Path:
    """Add the class `label`, or more examples of it. Returns the enrolment file, which `load` then picks up.

    An example is a file, a folder, or an array (cases, channels, time).
    """
    loaded = load(model)
    enrolment.check(loaded.card, label)
    if not examples:
        raise TsedgeError("enrolling needs at least one example")
    sources = [example if isinstance(example, str | PathLike) else (example,) for example in examples]
    windows = [windows_for(loaded, source, ReadOptions.only(reading), labelled=False) for source in sources]
    decisions = [decision for part in windows for decision in decide(loaded, part[:: 1 + len(part) // MOST_WINDOWS])]
    counts = Counter(decision.fault for decision in decisions if decision.fault)
    usual_faults = [fault for fault, count in counts.items() if count >= USUAL_FAULT * len(decisions)]
    for fault in usual_faults:
        log.warning(
            "the examples show a fault, which will count as %s where input is like them: %s", quoted(label), fault
        )
    embeddings = np.array([decision.embedding for decision in decisions])
    return enrolment.add(Path(model), loaded.card, label, embeddings, usual_faults)
