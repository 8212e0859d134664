"""Puts the channels of recordings in one order."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from tsedge.data.recordings import Recording
from tsedge.read_options import Inputs
from tsedge.tables.cells import loose_key
from tsedge.tables.columns import channels_option

_SHOWN_CHANNELS = 12
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class ChannelOrder:
    """Channels are matched by name where both sides have the same names, and by position where one has none."""

    channels: tuple[str, ...]
    example: str | None  # the name of the recording that has these channels; None if they are a trained model's

    def why_unfit(self, recording: Recording) -> str | None:
        """What a message says after the name of a recording that has other channels."""
        owner = "the model takes" if self.example is None else f"{self.example} has"
        count = recording.values.shape[1]
        if count != len(self.channels):
            names = f" ({', '.join(recording.channels[:_SHOWN_CHANNELS])})" if recording.channels else ""
            return f"has {count} channels{names}, but {owner} {len(self.channels)}"
        # For a model, the reader has chosen the columns, and --channels may have named others than those of training.
        if self.example is not None and self._has_other_names(recording):
            return (
                f"has the channels {', '.join(recording.channels)}, but {owner} {', '.join(self.channels)}; "
                f"choose them with {self._option_for_both(recording)}"
            )
        return None

    def apply(self, recording: Recording) -> Recording:
        if recording.channels in ((), self.channels):
            return recording
        keys = list(map(loose_key, recording.channels))
        if keys == self._keys or set(keys) != set(self._keys):
            return recording
        positions = [keys.index(key) for key in self._keys]
        return replace(recording, values=recording.values[:, positions], channels=self.channels)

    @cached_property
    def _keys(self) -> list[str]:
        return list(map(loose_key, self.channels))

    def _option_for_both(self, recording: Recording) -> str:
        """Names that differ only in their numbers, as X118_DE_time and X119_DE_time do, fit the same globs."""
        globs = [_DIGITS.sub("*", name) for name in self.channels]
        fit_both = globs == [_DIGITS.sub("*", name) for name in recording.channels]
        return channels_option(globs) if fit_both and len(set(globs)) == len(globs) else "--channels"

    def _has_other_names(self, recording: Recording) -> bool:
        if recording.channels in ((), self.channels):
            return False
        both_have_names = Inputs(self.channels).named and Inputs(recording.channels).named
        return both_have_names and set(map(loose_key, recording.channels)) != set(self._keys)
