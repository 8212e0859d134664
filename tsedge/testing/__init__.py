"""Conformance checks for plugin authors. The built-in plugins pass the same ones.

Each raises AssertionError on a fault. Only the checks of models and representations need torch.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tsedge.arrays import Array
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import RepresentationSpec
from tsedge.testing.readers import check_reader as check_reader
from tsedge.testing.sources import check_source as check_source

if TYPE_CHECKING:
    from tsedge.exporting import Exported

_BUILT_IN_MODELS = {"series": "fcn", "image": "cnn", "tokens": "attention"}  # by what they accept

_EXAMPLE_LEVEL = 40
_EXAMPLE_AMPLITUDE = 10
_EXAMPLE_NOISE = 0.3  # of the amplitude


def example_data(channels: int = 3, length: int = 32, labels: Sequence[object] = "abc" * 6) -> tuple[Array, Array]:
    """(X, y): noisy waves, whose frequency depends on the label, in raw units far from zero."""
    random = np.random.default_rng(0)
    y = np.array(list(labels))
    _, classes = np.unique(y, return_inverse=True)
    cycles = 1 + classes[:, None, None]
    phases = random.uniform(0, 1, (len(y), channels, 1))
    waves = np.sin(2 * np.pi * cycles * np.arange(length) / length + phases)
    noisy = waves + random.normal(0, _EXAMPLE_NOISE, waves.shape)
    return (_EXAMPLE_LEVEL + _EXAMPLE_AMPLITUDE * noisy).astype(np.float32), y


def check_model(
    model: str, representation: str | None = None, settings: Mapping[str, Any] | None = None, export: bool = True
) -> "Exported | None":
    """Take an installed model of classes through fit, save, load, export and stream.

    A model with an `epochs` setting trains for two, unless `settings` says otherwise.
    """
    from tsedge.testing.models import ModelCheck

    check = ModelCheck(model, representation, settings or {})
    check.awkward_labels(example_data(channels=1, labels=[-1, 1] * 5 + [7]))
    check.short_series(example_data(channels=2, length=8))
    return check.whole_path(example_data(), export)


def check_representation(name: str, settings: Mapping[str, Any] | None = None) -> "Exported | None":
    """`check_model` with a built-in model that accepts this representation."""
    model = _BUILT_IN_MODELS[discover().get(RepresentationSpec, name).yields]
    return check_model(model, name, {f"representation.{key}": value for key, value in (settings or {}).items()})
