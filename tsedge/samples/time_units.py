"""The unit of timestamps whose column does not name one."""

import numpy as np

from tsedge.samples import Array
from tsedge.samples.reading import Reading
from tsedge.samples.timing import newest_first

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def time_scale(name: str, ticks: Array, reading: Reading, rate: float | None) -> float | None:
    """Seconds per unit of a numeric time column."""
    steps = np.diff(ticks)
    steps = -steps if newest_first(ticks) else steps
    steps = steps[steps >= 0]
    middle = float(np.median(ticks))
    epoch = [scale for scale in SECONDS.values() if 9e8 < middle * scale < 4e9]
    step = float(np.median(steps) or np.mean(steps)) if np.any(steps > 0) else 0.0
    if 20_000 < middle < 80_000 and step < (1 if "date" in name else 5e-5):
        return 86_400.0  # a spreadsheet's dates are days since 1900
    if rate and step:
        nearest = min(SECONDS.values(), key=lambda scale: abs(np.log(step * scale * rate)))
        if abs(np.log(step * nearest * rate)) < 0.3 and not (step == 1 and not epoch):
            return nearest
    if reading.time_unit and not (epoch and epoch[0] < 1):
        return SECONDS[reading.time_unit]
    if epoch and (epoch[0] < 1 or step <= 3600):
        return epoch[0]
    if step == 1 or not step:
        return None
    return 1.0 if step < 1 else 1e-3 if step <= 2000 else 1e-6 if step < 1e6 else 1e-9
