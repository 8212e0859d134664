"""How far a source's input has got, and whether its problems end the command."""

from tsedge.errors import TsedgeError
from tsedge.runtime.source import Source
from tsedge.tables.live_table import BAD_LINES
from tsedge.tables.mixed_sources import MixedSources

# Kinds of problem, as the log counts them.
_OUTAGES = "outages and failed retries"
_DROPPED = "dropped messages"
_UNUSABLE = "unusable messages"


class Outcome:
    def __init__(self, source: Source, window: int) -> None:
        self.has_rows = False  # whether any line was a sample
        self.has_samples = False  # whether any sample has reached the model
        self.has_decisions = False  # whether any window was complete
        # The latest reason why no sample gets through, for the message if none ever does.
        self.obstacle = f"nothing came from {source.name}" if source.live else f"{source.name} is empty"
        self._source = source
        self._window = window

    def note_outage(self, reason: str) -> None:
        self.obstacle = reason
        self._source.problems.add(_OUTAGES, reason)

    def note_dropped(self, sensor: str | None, max_sensors: int) -> None:
        self._source.problems.add(_DROPPED, f"{sensor} is dropped: --max-sensors is {max_sensors}")

    def note_unusable(self, topic: str | None, error: TsedgeError) -> None:
        """Raises for input that has never worked, or that blends devices, unless there may be other topics."""
        is_only_topic = topic is None
        if is_only_topic and (not self.has_samples or isinstance(error, MixedSources)):
            raise error
        self.obstacle = str(error)
        self._source.problems.add(_UNUSABLE, str(error))

    def check_timeout(self, timeout: float, waited: float, is_promising: bool) -> None:
        """Give up on a live source that has sent no sample in time, unless one seems to be on its way."""
        if self._source.live and 0 < timeout < waited and not is_promising:
            raise TsedgeError(f"no valid sample in {timeout:g} s: {self.obstacle}")

    def conclude(self) -> None:
        """At the end of the input, raise if it gave no decision, or if a strict source had lines that were lost."""
        name = self._source.name
        problems = self._source.problems
        if not self.has_samples:
            raise TsedgeError(f"no valid sample: {self.obstacle}")
        if self._source.strict:
            for kind in (BAD_LINES, _UNUSABLE, _DROPPED):
                if problems.counts[kind]:
                    raise TsedgeError(f"{name} has {problems.counts[kind]} {kind}; the first: {problems.first[kind]}")
        if not self.has_decisions:
            raise TsedgeError(f"{name} has no {self._window} valid samples in a row, which one decision needs")
