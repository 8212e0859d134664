"""From the labels as they are spelt to the classes."""

from collections.abc import Sequence
from dataclasses import dataclass

from tsedge import limits
from tsedge.data.purpose import Purpose
from tsedge.data.recordings import Recording, in_order, is_label, label_key
from tsedge.errors import TsedgeError, for_shell, quoted
from tsedge.tables import cells

_LONGEST_SYMBOL = 2  # characters. Case tells such labels apart, as it does the letters a and A.
_SHOWN_LABELS = 20


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    targets: dict[str, int] | None  # for each spelling, its position in `names`; None if labels are not wanted


def find_classes(recordings: Sequence[Recording], purpose: Purpose) -> Classes:
    """The classes of a trained model keep their places, and others follow them."""
    known = tuple(purpose.model.labels) if purpose.model else ()
    if not purpose.labelled:
        return Classes(known, targets=None)

    found = list(dict.fromkeys(name for recording in recordings for name in recording.label_names))
    ignored = set(map(label_key, purpose.options.ignore_labels))
    if not known:
        _check_ignored_labels(ignored, found)
    spellings = [name for name in found if is_label(name) and label_key(name) not in ignored]
    limits.check("classes", len(set(map(label_key, spellings))), limits.CLASSES)
    if not known:
        _refuse_similar_spellings(spellings)
    return _numbered(spellings, known)


def _numbered(spellings: Sequence[str], known: Sequence[str]) -> Classes:
    names = list(known)
    target_of_key = {label_key(name): target for target, name in enumerate(known)}
    known_loosely = {_loose_key(name): target for target, name in enumerate(known)}
    for spelling in in_order(spellings):
        key = label_key(spelling)
        if key in target_of_key:
            continue
        if _loose_key(spelling) in known_loosely:
            target_of_key[key] = known_loosely[_loose_key(spelling)]
        else:
            target_of_key[key] = len(names)
            names.append(spelling)
    return Classes(tuple(names), {spelling: target_of_key[label_key(spelling)] for spelling in spellings})


def _check_ignored_labels(ignored: set[str], found: Sequence[str]) -> None:
    absent = ignored - set(map(label_key, found))
    if absent:
        shown = ", ".join(found[:_SHOWN_LABELS])
        raise TsedgeError(f"--ignore-label {quoted(min(absent))} is no label of this data: {shown}")


def _refuse_similar_spellings(spellings: Sequence[str]) -> None:
    first_spellings: dict[str, str] = {}
    for spelling in spellings:
        first = first_spellings.setdefault(_loose_key(spelling), spelling)
        if label_key(first) != label_key(spelling):
            raise TsedgeError(
                f"the labels {quoted(first)} and {quoted(spelling)} are spelt almost alike. "
                f"If they are one class, give --rename {for_shell(f'{spelling}={first}')}; "
                "if not, give them different names"
            )


def _loose_key(label: str) -> str:
    """A label without its case, the width of its letters, and a full stop or padding at its end."""
    key = label_key(label)
    if len(key) <= _LONGEST_SYMBOL:
        return key
    return cells.key(key).rstrip(".\0")
