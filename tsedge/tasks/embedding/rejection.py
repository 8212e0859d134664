"""How far from its prototype a class reaches. Input beyond the reach of the nearest class is unknown.

Reaches that are chosen on the validation fit are used on the final one, whose embedding has another scale. So they are
carried over as multiples of each class's spread on the training windows.
"""

from dataclasses import replace

import numpy as np

from tsedge.arrays import Array
from tsedge.data.windows import Windows
from tsedge.plugin.modules import Embedder
from tsedge.runs.predictor import Predictor
from tsedge.storage.card import Card

_USUAL = 0.7  # the quantile of its distances that is a class's usual one
_KEPT = 0.905  # of held-out windows lie within the reach of their nearest class


def needs_validation(predictor: Predictor) -> bool:
    """Whether it is an embedder whose fit does not choose its reaches."""
    return isinstance(predictor.model, Embedder) and predictor.model.reaches is None


def with_rejection(card: Card, predictor: Predictor, training: Windows, validated: Array | None) -> Card:
    """The card with an embedder's prototypes and reaches. `validated` are reaches in units of each class's spread."""
    model = predictor.model
    if not isinstance(model, Embedder):
        return card
    reaches = model.reaches
    if reaches is None and validated is not None:
        reaches = validated * spreads(predictor, training)
    return replace(
        card,
        prototypes=tuple(map(tuple, model.prototypes.tolist())),
        reaches=() if reaches is None else tuple(reaches.tolist()),
    )


def distances(predictor: Predictor, outputs: dict[str, Array]) -> Array:
    """(windows, classes), between unit vectors."""
    products = outputs["embedding"] @ predictor.model.get_buffer("prototypes").numpy().T
    result: Array = np.sqrt(np.maximum(2 - 2 * products, 0))
    return result


def spreads(predictor: Predictor, training: Windows) -> Array:
    some = training[training.spread(1024)]
    return _usual(distances(predictor, predictor.outputs(some)), some.targets)


def choose(held_out: Array, targets: Array, nearest: Array) -> Array:
    """From held-out distances (windows, classes): each class's usual one, times one factor for all."""
    usual = _usual(held_out, targets)
    relative = (held_out / usual)[np.arange(len(nearest)), nearest]
    return usual * max(1, float(np.quantile(relative, _KEPT, method="higher")))


def _usual(table: Array, targets: Array) -> Array:
    """Each class's usual distance to its own prototype, and at least half that of all classes."""
    own = table[np.arange(len(targets)), targets]
    overall = float(np.quantile(own, _USUAL)) + 1e-3
    usual = np.full(table.shape[1], overall)
    for target in np.unique(targets):
        usual[target] = max(float(np.quantile(own[targets == target], _USUAL)), overall / 2)
    return usual
