"""The base class of model plugins that are written in Keras. Needs the `keras` extra."""

import math
import os
import random
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.fitting.loop import SMOOTHING, Trainer
from tsedge.fitting.progress import progress
from tsedge.plugin.modules import Model
from tsedge.plugin.settings import Recipe


def import_keras() -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import keras

    if keras.backend.backend() != "tensorflow":
        raise TsedgeError("exporting Keras models needs its tensorflow backend; set KERAS_BACKEND=tensorflow")
    return keras


class KerasModel(Model):
    """Implement `build`. The weights are mirrored in buffers, so the run folder stores them like any others."""

    def __init__(self, settings: Any, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        keras, state = import_keras(), random.getstate()
        random.seed(int(torch.randint(1 << 31, ())))  # Keras draws its layers' seeds from here
        try:
            self.network = self.build(keras.Input((*shape[1:], shape[0])))
        finally:
            random.setstate(state)
        last = self.network.layers[-1]
        if isinstance(last, keras.layers.Softmax) or getattr(last, "activation", None) is keras.activations.softmax:
            raise TsedgeError(f"{type(self).__name__}.build must return logits; leave out the last softmax")
        self._mirror()
        self.register_load_state_dict_post_hook(  # type: ignore[no-untyped-call]
            lambda model, _: model.network.set_weights([weight.cpu().numpy() for weight in model.buffers()])
        )

    def build(self, inputs: Any) -> Any:
        """A `keras.Model` from `inputs`, which has its channels last, to `self.classes` logits."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        return torch.tensor(self.network(_channels_last(x), training=False).numpy(), device=x.device)

    def fit(self, trainer: Trainer) -> None:
        keras, data = import_keras(), trainer.data
        recipe = self.settings if isinstance(self.settings, Recipe) else Recipe()
        epochs, batch = trainer.plan(recipe)
        steps, weights = math.ceil(len(data) / batch), data.class_weights().cpu().numpy()
        rise = math.ceil(0.3 * epochs * steps)
        rate = keras.optimizers.schedules.CosineDecay(
            0.04 * recipe.learning_rate,
            max(1, epochs * steps - rise),
            warmup_target=recipe.learning_rate,
            warmup_steps=rise,
        )
        loss = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=SMOOTHING)
        self.network.compile(keras.optimizers.AdamW(rate, recipe.weight_decay), loss)

        def batches() -> Iterator[tuple[Array, Array, Array]]:
            for chosen in trainer.shuffled(steps, batch):
                targets = data.targets[chosen].cpu().numpy()
                yield (
                    _channels_last(data.warped(chosen, recipe.warp)),
                    keras.utils.to_categorical(targets, self.classes),
                    weights[targets],
                )

        curve = trainer.curves["cross-entropy"] = []
        with progress(f"{trainer.title}: {epochs} epochs", epochs) as advance:
            for _ in range(epochs):
                self.network.reset_metrics()
                curve.append(sum(float(self.network.train_on_batch(*arrays)) for arrays in batches()) / steps)
                advance()
        self._mirror()

    def _mirror(self) -> None:
        for position, weight in enumerate(self.network.get_weights()):
            self.register_buffer(f"weight_{position}", torch.tensor(weight))


def _channels_last(x: Tensor) -> Array:
    return x.detach().movedim(1, -1).cpu().numpy()
