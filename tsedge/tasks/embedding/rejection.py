"""Rejection radii: input that is farther than its radius from the nearest class's prototype is unknown."""

import numpy as np

from tsedge.arrays import Array
from tsedge.data.windows import Windows
from tsedge.storage.tensor_names import EMBEDDING
from tsedge.tasks.results import Fitted

_USUAL_QUANTILE = 0.7  # of its distances, which is a class's usual one
_KEPT_SHARE = 0.905  # of held-out windows lie within the radius of their nearest class
_MIN_USUAL_DISTANCE = 1e-3
_SPREAD_WINDOWS = 1024  # on which the spread of the classes is measured


def distances(fitted: Fitted, outputs: dict[str, Array]) -> Array:
    """From each window to each prototype, as (windows, classes). Both are unit vectors."""
    cosines = outputs[EMBEDDING] @ fitted.model.prototypes.numpy().T
    between: Array = np.sqrt(np.maximum(2 - 2 * cosines, 0))
    return between


def spreads(fitted: Fitted, training: Windows) -> Array:
    """Each class's usual distance to its prototype, on the windows that the model was fitted on."""
    some = training[training.spread(_SPREAD_WINDOWS)]
    return _usual_distances(distances(fitted, fitted.outputs(some)), some.targets)


def choose_radii(held_out_distances: Array, targets: Array, nearest: Array) -> Array:
    """Each class's usual distance, times the one factor that keeps `_KEPT_SHARE` of the windows."""
    usual = _usual_distances(held_out_distances, targets)
    relative = (held_out_distances / usual)[np.arange(len(nearest)), nearest]
    factor = float(np.quantile(relative, _KEPT_SHARE, method="higher"))
    return usual * max(1, factor)


def _usual_distances(table: Array, targets: Array) -> Array:
    """Each class's usual distance to its own prototype, and at least half that of all classes."""
    own = table[np.arange(len(targets)), targets]
    overall = float(np.quantile(own, _USUAL_QUANTILE)) + _MIN_USUAL_DISTANCE
    usual = np.full(table.shape[1], overall)
    for target in np.unique(targets):
        usual[target] = max(float(np.quantile(own[targets == target], _USUAL_QUANTILE)), overall / 2)
    return usual
