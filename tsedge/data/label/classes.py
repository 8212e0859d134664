"""From the labels as they are spelt to the classes."""

import re
from collections import Counter
from collections.abc import Sequence

from tsedge import limits
from tsedge.data.recordings import Recording, in_order, label_key
from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import ReadOptions
from tsedge.tables import cells

_FEW_CLASSES = 20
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
    spellings = [name for name in found if label_key(name) not in ignored and _is_label(name)]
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


def refuse_measured_labels(labels: Sequence[str], what: str) -> None:
    """Stop where the labels, one for each series or run of samples, are the values of a quantity."""
    counts = Counter(label for label in labels if _is_label(label) and not cells.is_missing(label))
    if not counts or not all(map(cells.is_number, counts)):
        return
    fractions = [label for label in counts if _has_fraction(label)]
    seen_once = [label for label, count in counts.items() if count == 1]
    scattered = len(seen_once) > max(_FEW_CLASSES, sum(counts.values()) // 2) and not _count_up(list(counts))
    if fractions or scattered:
        raise TsedgeError(
            f"{what} holds numbers such as {', '.join((fractions or seen_once)[:3])}, which are measurements and not "
            "classes; tsedge does no regression. Give each class a name or a whole number"
        )


def _is_label(name: str) -> bool:
    """Only an empty cell or NaN is no label: "none", "null" and "NA" are names that users give to classes."""
    return name.lower() not in ("", "nan")


def _has_fraction(number: str) -> bool:
    plain = number.replace(",", ".")
    return bool(re.fullmatch(r"[+-]?\d*\.\d+(e[+-]?\d+)?", plain, re.I)) and not float(plain).is_integer()


def _count_up(numbers: Sequence[str]) -> bool:
    """Whether the numbers are 0, 1, 2 and so on, or start at 1, as the codes of classes do."""
    keys = set(map(label_key, numbers))
    return any(keys == set(map(str, range(first, first + len(keys)))) for first in (0, 1))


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
