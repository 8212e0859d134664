"""From the labels as they are spelt to the classes."""

import logging
from collections import Counter
from collections.abc import Sequence

from tsedge.data.recordings import Recording, in_order, label_key
from tsedge.errors import TsedgeError
from tsedge.samples import limits
from tsedge.samples.reading import Reading

log = logging.getLogger(__name__)


def find_classes(
    recordings: Sequence[Recording], reading: Reading, known: Sequence[str]
) -> tuple[tuple[str, ...], dict[str, int]]:
    """The class names, and the class of every spelling."""
    found = dict.fromkeys(name for one in recordings if one.labels for name in one.labels.names)
    ignored = set(map(label_key, reading.ignore_labels))
    if not known and (absent := ignored - set(map(label_key, found))) and recordings:
        raise TsedgeError(f"--ignore-label {min(absent)!r} is no label of this data: {', '.join(list(found)[:20])}")
    # Only an empty cell or NaN is no label: "none", "null" and "NA" are names that users give to classes.
    spellings = [name for name in found if label_key(name) not in ignored and name.lower() not in ("", "nan")]
    limits.check("classes", len(set(map(label_key, spellings))), limits.CLASSES)
    names: dict[str, str] = {}
    for name in [*known, *in_order(spellings)]:
        names.setdefault(label_key(name), name)
    for spelt in Counter(name.casefold() for name in names.values()).most_common(1):
        if spelt[1] > 1 and not known:
            twins = " and ".join(repr(name) for name in names.values() if name.casefold() == spelt[0])
            log.warning("%s are different classes", twins)
    order = {key: position for position, key in enumerate(names)}
    return tuple(names.values()), {name: order[label_key(name)] for name in spellings}
