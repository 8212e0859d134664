"""Stated limits. Input past one is refused at once."""

from tsedge.errors import TsedgeError

CHANNELS = 1024  # of one model
WINDOW = 65_536  # samples in one window
CLASSES = 1000  # of one model, the enrolled ones included
LINE = 65_536  # characters in a line of a table
RATE_RATIO = 100  # the factor between two rates that are resampled to one
MAGNITUDE = 1e15  # a larger value counts as missing: its square is near the end of float32


def check(what: str, count: int, limit: int) -> None:
    """Refuse a count above its limit. `what` names the things that are counted, in the plural."""
    if count > limit:
        raise TsedgeError(f"{count:,} {what} are more than the limit of {limit:,}")
