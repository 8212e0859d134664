"""Deals units to parts, so that each part gets a like share of every stratum."""

import numpy as np

from tsedge.arrays import Array
from tsedge.data.split.units import Units

NEVER_HELD_OUT = -1

_LEAST_SHARE = 1e-12  # keeps the logarithm finite for a unit without windows


def deal(units: Units, part_count: int, random: np.random.Generator) -> Array:
    """The part of each unit, or NEVER_HELD_OUT. The largest go first, each to the part that has least of its strata."""
    totals = units.stratum_totals
    unit_shares = units.counts / np.maximum(totals, 1)  # (units, strata)
    part_shares = np.zeros((part_count, len(totals)))

    # The windows of each stratum that lie outside each part. A stratum that has none at all cannot run out.
    left_for_training = np.tile(np.where(totals > 0, totals, np.inf), (part_count, 1))

    part_of_unit = np.full(len(units.counts), NEVER_HELD_OUT)
    order = _largest_first(unit_shares, random)
    for unit in order[units.free[order]]:
        # For each part, three reasons against it, from the strongest to the weakest.
        would_take_a_stratum = (left_for_training == units.counts[unit]).any(axis=1)
        has_same_strata = part_shares @ unit_shares[unit]
        fullness = part_shares.sum(axis=1)
        part = _least_by(would_take_a_stratum, has_same_strata, fullness)
        if would_take_a_stratum[part]:
            continue
        part_of_unit[unit] = part
        part_shares[part] += unit_shares[unit]
        left_for_training[part] -= units.counts[unit]
    return part_of_unit


def _largest_first(unit_shares: Array, random: np.random.Generator) -> Array:
    """The units by their largest share of a stratum. Those within a factor of two come in random order."""
    rough_size = np.round(np.log2(unit_shares.max(axis=1) + _LEAST_SHARE))
    shuffled = random.permutation(len(unit_shares))
    order: Array = shuffled[np.argsort(-rough_size[shuffled], kind="stable")]
    return order


def _least_by(*criteria: Array) -> int:
    """The position that is least by the first criterion. Each later one breaks the ties of those before it."""
    return int(np.lexsort(criteria[::-1])[0])
