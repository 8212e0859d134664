"""`tsedge.enroll`: from example recordings to an enrolled class. Works on the base install."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tsedge.errors import TsedgeError
from tsedge.evaluation.scoring import decide, windows_for
from tsedge.runtime import enrolment
from tsedge.runtime.model import load
from tsedge.samples import Array
from tsedge.samples.reading import Reading


def enroll(model: str | PathLike[str], label: str, *examples: str | PathLike[str] | Array, **reading: Any) -> Path:
    """Add the class `label`, or more examples of it. Returns the enrolment file, which `load` then picks up.

    An example is a file, a folder, or an array (cases, channels, time).
    """
    loaded = load(model)
    enrolment.check(loaded.card, label)
    if not examples:
        raise TsedgeError("enrolling needs at least one example")
    sources = [example if isinstance(example, str | PathLike) else (example,) for example in examples]
    windows = [windows_for(loaded, source, Reading.only(reading), labelled=False) for source in sources]
    embeddings = [decision.embedding for part in windows for decision in decide(loaded, part[:: 1 + len(part) // 256])]
    return enrolment.add(Path(model), loaded.card, label, np.array(embeddings))
