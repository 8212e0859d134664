"""Compares sample rates."""

from tsedge import limits
from tsedge.errors import TsedgeError

SAME_RATE = 0.05  # the share by which two rates may differ


def same_rate(first: float, second: float) -> bool:
    """Whether two rates, or two periods, count as the same."""
    return abs(first / second - 1) <= SAME_RATE


def rate_ratio(source: float | None, target: float | None) -> float:
    """Source samples per target sample: exactly 1 where the rates are the same or one is not known."""
    if source is None or target is None or same_rate(source, target):
        return 1.0
    ratio = source / target
    if not 1 / limits.RATE_RATIO <= ratio <= limits.RATE_RATIO:
        raise TsedgeError(
            f"data at {source:.4g} Hz is too far from {target:.4g} Hz to be resampled; "
            "check --rate and --time-unit, or give --time none"
        )
    return ratio
