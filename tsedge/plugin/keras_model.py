"""The base class of model plugins that are written in Keras. Needs the `keras` extra."""

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from tsedge import process
from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.plugin.model import Model
from tsedge.plugin.settings import FIRST_RATE_SHARE, LABEL_SMOOTHING, RISING_SHARE, Recipe, recipe_of
from tsedge.plugin.trainer import Schedule, Trainer


def import_keras() -> Any:
    process.quieten_tensorflow()
    import keras

    if keras.backend.backend() != "tensorflow":
        raise TsedgeError("exporting Keras models needs its tensorflow backend; set KERAS_BACKEND=tensorflow")
    return keras


class KerasModel(Model):
    """A classifier: implement `build`. Its weights are mirrored in buffers, so a run stores them like any others."""

    def __init__(self, settings: Any, shape: tuple[int, ...], classes: int) -> None:
        super().__init__(settings, shape, classes)
        keras = import_keras()
        channels, *other_sizes = shape
        with _seeded_from_torch():
            self.network = self.build(keras.Input((*other_sizes, channels)))
        if _ends_in_softmax(self.network):
            raise TsedgeError(f"{type(self).__name__}.build must return logits; leave out the last softmax")
        self._copy_weights_to_buffers()
        self.register_load_state_dict_post_hook(_copy_buffers_to_weights)  # type: ignore[no-untyped-call]

    def build(self, inputs: Any) -> Any:
        """A `keras.Model` from `inputs`, which has its channels last, to `self.classes` logits."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        logits = self.network(_channels_last(x), training=False)
        return torch.tensor(logits.numpy(), device=x.device)

    def fit(self, trainer: Trainer) -> None:
        """The same recipe as for a torch network, in Keras's own terms."""
        recipe = recipe_of(self.settings)
        schedule = trainer.schedule(recipe)
        self._compile(recipe, schedule)
        curve = trainer.curves["cross-entropy"] = []
        with trainer.progress(f"{schedule.epochs} epochs", schedule.epochs) as advance:
            for _ in range(schedule.epochs):
                curve.append(self._train_epoch(trainer, recipe, schedule))
                advance()
        self._copy_weights_to_buffers()

    def _compile(self, recipe: Recipe, schedule: Schedule) -> None:
        keras = import_keras()
        all_steps = schedule.epochs * schedule.steps
        rising_steps = math.ceil(RISING_SHARE * all_steps)
        rate = keras.optimizers.schedules.CosineDecay(
            initial_learning_rate=FIRST_RATE_SHARE * recipe.learning_rate,
            decay_steps=max(1, all_steps - rising_steps),
            warmup_target=recipe.learning_rate,
            warmup_steps=rising_steps,
        )
        loss = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=LABEL_SMOOTHING)
        self.network.compile(keras.optimizers.AdamW(rate, recipe.weight_decay), loss)

    def _train_epoch(self, trainer: Trainer, recipe: Recipe, schedule: Schedule) -> float:
        """Returns the mean loss."""
        keras = import_keras()
        data = trainer.data
        class_weights = data.class_weights().cpu().numpy()
        self.network.reset_metrics()
        total = 0.0
        for positions in trainer.shuffled(schedule):
            targets = data.targets[positions].cpu().numpy()
            windows = _channels_last(data.warped(positions, recipe.warp))
            one_hot = keras.utils.to_categorical(targets, self.classes)
            total += float(self.network.train_on_batch(windows, one_hot, class_weights[targets]))
        return total / schedule.steps

    def _copy_weights_to_buffers(self) -> None:
        for position, weight in enumerate(self.network.get_weights()):
            self.register_buffer(f"weight_{position}", torch.tensor(weight))


def _copy_buffers_to_weights(model: KerasModel, _incompatible_keys: object) -> None:
    model.network.set_weights([weight.cpu().numpy() for weight in model.buffers()])


@contextmanager
def _seeded_from_torch() -> Iterator[None]:
    """Keras draws its layers' seeds from Python's generator, which is the caller's and is put back afterwards."""
    state = random.getstate()
    random.seed(int(torch.randint(1 << 31, ())))
    try:
        yield
    finally:
        random.setstate(state)


def _ends_in_softmax(network: Any) -> bool:
    keras = import_keras()
    last = network.layers[-1]
    return isinstance(last, keras.layers.Softmax) or getattr(last, "activation", None) is keras.activations.softmax


def _channels_last(x: Tensor) -> Array:
    return x.detach().movedim(1, -1).cpu().numpy()
