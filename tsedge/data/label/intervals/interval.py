"""An interval as its file gives it, whatever the kind of that file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    """What a file says of the unit of its times. It may say nothing."""

    seconds: float | None = None  # in one unit
    is_samples: bool = False
    from_first_sample: bool = False  # times count from there, whatever the recording's own clock shows
    is_as_plotted: bool = False  # that of the time column, or samples without one, whatever the rate

    @property
    def is_stated(self) -> bool:
        return bool(self.seconds or self.is_samples)


AUDIO_SECONDS = Unit(seconds=1.0, from_first_sample=True)  # as an editor of sound counts


@dataclass(frozen=True)
class Interval:
    where: str  # the file and the line or task, for messages
    file: str  # the recording; empty if none is named
    start: str
    end: str  # or the duration
    label: str | None  # None if the file has no labels at all
    unit: Unit
    duration_unit: Unit | None = None  # given if `end` is a duration
    decimal: str = "."
    file_is_remote: bool = False  # `file` is a path on a server, whose first folders the data lacks
