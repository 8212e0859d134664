"""Stated limits. Input past one is refused at once."""

from tsedge.errors import TsedgeError

CHANNELS = 1024
WINDOW = 65_536
CLASSES = 1000
LINE = 65_536  # characters in a line of a table
RATE_RATIO = 100  # between two rates that are resampled to one
MAGNITUDE = 1e15  # a larger value counts as missing: its square is near the end of float32


def check(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise TsedgeError(f"{count:,} {what} are more than the limit of {limit:,}")
