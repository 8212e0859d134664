"""From the labels as they are spelt to the classes."""

from collections.abc import Sequence

from tsedge import limits
from tsedge.data.cases import refuse_measured_labels as refuse_measured_labels
from tsedge.data.recordings import Recording, in_order, is_label, label_key
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import ReadOptions
from tsedge.tables import cells

_LONGEST_SYMBOL = 2  # characters. Case tells such labels apart, as it does the letters a and A.


def find_classes(
    recordings: Sequence[Recording], reading: ReadOptions, known: Sequence[str]
) -> tuple[tuple[str, ...], dict[str, int]]:
    """The class names, and the class of every spelling."""
    found = dict.fromkeys(name for one in recordings if one.labels for name in one.labels.names)
    ignored = set(map(label_key, reading.ignore_labels))
    if not known and (absent := ignored - set(map(label_key, found))) and recordings:
        raise TsedgeError(
            f"--ignore-label {quoted(min(absent))} is no label of this data: {', '.join(list(found)[:20])}"
        )
    spellings = [name for name in found if label_key(name) not in ignored and is_label(name)]
    limits.check("classes", len(set(map(label_key, spellings))), limits.CLASSES)
    if not known:
        _refuse_twins(spellings)
    names = list(known)
    positions = {label_key(name): position for position, name in enumerate(known)}
    loosely = {_loose(name): position for position, name in enumerate(known)}
    for name in in_order(spellings):
        if label_key(name) not in positions:
            positions[label_key(name)] = loosely.get(_loose(name), len(names))
            if positions[label_key(name)] == len(names):
                names.append(name)
    return tuple(names), {name: positions[label_key(name)] for name in spellings}


def _loose(label: str) -> str:
    """A label without its case, the width of its letters, and a full stop or padding at its end."""
    key = label_key(label)
    return cells.key(key).rstrip(".\0") if len(key) > _LONGEST_SYMBOL else key


def _refuse_twins(spellings: Sequence[str]) -> None:
    first_spelling: dict[str, str] = {}
    for name in spellings:
        twin = first_spelling.setdefault(_loose(name), name)
        if label_key(twin) != label_key(name):
            raise TsedgeError(
                f"the labels {quoted(twin)} and {quoted(name)} are spelt almost alike. "
                "If they are one class, use one spelling; if not, give them different names"
            )
