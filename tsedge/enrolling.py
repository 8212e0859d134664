"""`tsedge.enroll`: from example recordings to an enrolled class. Works on the base install."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.evaluating import decide, windows_to_predict
from tsedge.options import ReadKeywords, read_options
from tsedge.runtime.decision import Decision
from tsedge.runtime.model import ExportedModel, load
from tsedge.storage import enrolment, library_file
from tsedge.tasks.lookup import task_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

MAX_WINDOWS = 256  # of each example


def enroll(
    model: str | PathLike[str],
    label: str,
    /,
    *examples: str | PathLike[str] | Array,
    **options: "Unpack[ReadKeywords]",
) -> Path:
    """Add the class `label`, or more examples of it. Returns the enrolment file, which `load` then picks up.

    An example is a file, a folder, or an array (cases, channels, time).
    """
    loaded = _load_for_enrolment(model)
    task = task_of(loaded.card)
    task.check_enrolment(loaded.card, label)
    if not examples:
        raise TsedgeError("enrolling needs at least one example")

    reading = read_options(options)
    decisions: list[Decision] = []
    for example in examples:
        data = example if isinstance(example, str | PathLike) else (example,)
        windows = windows_to_predict(loaded, data, reading)
        thinning = 1 + len(windows) // MAX_WINDOWS
        decisions += decide(loaded, windows[::thinning])
    return task.enroll(Path(model), loaded.card, label, decisions)


def remove(model: Path, label: str) -> Path:
    """Forget an enrolled class. Returns the enrolment file."""
    return enrolment.remove(model, _load_for_enrolment(model).card, label)


def _load_for_enrolment(model: str | PathLike[str]) -> ExportedModel:
    if Path(model).suffix == library_file.SUFFIX:
        raise TsedgeError(
            f"the classes of {model} are compiled into it. Enrol with the model's ONNX file, "
            "then export that file with --c --build"
        )
    return load(model)
