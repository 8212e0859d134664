"""The base class of representation plugins."""

from typing import Any, ClassVar

from torch import nn

from tsedge.plugin.inputs import Input, construct
from tsedge.plugin.trainer import Trainer

SERIES_TIME_AXIS = 1  # in (channels, time)


class Representation(nn.Module):
    """Maps raw windows (batch, channels, time) to (batch, *shape).

    `shape` is (channels, time) for a series, (planes, height, width) for an image, (count, width) for tokens.
    Parameters that still require a gradient after `fit` are trained along with the model.
    """

    input: Input  # the raw windows; the constructor may read it
    time_axis: int | None = None  # the position of time in `shape`; the host fills it in for a series
    samples_per_step: float | None = None  # along that axis; without it, only an axis as long as the window has a rate
    per_sample: ClassVar[bool] = False  # whether each step of the output depends on that one sample alone
    mixed_precision: bool = False  # whether bfloat16 is safe in training; its three digits are few for sensor units
    replayable: bool = True  # whether training steps have no effects in Python, which a CUDA graph would miss

    def __init__(self, settings: Any, channels: int, window: int) -> None:
        super().__init__()
        self.settings = settings
        self.channels = channels
        self.window = window
        self.shape: tuple[int, ...] = (channels, window)
        if not hasattr(self, "input"):  # it was not made by `create`
            self.input = Input((channels, window), time_axis=SERIES_TIME_AXIS)

    @classmethod
    def create(cls, settings: Any, raw: Input) -> "Representation":
        """An instance that knows its input."""
        channels, window = raw.shape
        return construct(cls, raw, settings, channels, window)

    def fit(self, trainer: Trainer) -> None:
        """Learn from the raw training windows. Keep what is learnt in buffers or parameters."""

    def model_input(self) -> Input:
        """What a model gets from this representation."""
        samples_per_step = self.samples_per_step
        if samples_per_step is None and self.time_axis is not None and self.shape[self.time_axis] == self.window:
            samples_per_step = 1
        rate = self.input.rate / samples_per_step if self.input.rate and samples_per_step else None
        return Input(tuple(self.shape), self.input.channels, rate, self.time_axis)
