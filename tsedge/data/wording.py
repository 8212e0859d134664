"""Classes and groups as messages name them."""

from collections.abc import Sequence

from tsedge.errors import quoted

MOST_NAMES = 10


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(map(quoted, names[:MOST_NAMES]))
    if len(names) > MOST_NAMES:
        return f"{shown} and {len(names) - MOST_NAMES} more"
    return shown
