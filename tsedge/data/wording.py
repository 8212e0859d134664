"""How messages name a recording, and a list that may be long."""

from collections.abc import Sequence
from pathlib import Path

from tsedge.data.recordings import Recording
from tsedge.errors import quoted

MOST_FILES = 3
MOST_NAMES = 10


def shortened(items: Sequence[object], most: int = MOST_FILES) -> str:
    """The first few of a list, and how many more there are."""
    shown = ", ".join(map(str, items[:most]))
    if len(items) > most:
        return f"{shown} (and {len(items) - most} more)"
    return shown


def listed(names: Sequence[str]) -> str:
    """The names of classes or groups, in quotes."""
    return shortened([quoted(name) for name in names], MOST_NAMES)


def short_name(recording: Recording, file: Path, root: Path) -> str:
    """The name of a recording of this file, without the folder `root` that the user gave."""
    short_path = file.name if file == root else str(file.relative_to(root))
    return recording.name.replace(str(file), short_path, 1)
