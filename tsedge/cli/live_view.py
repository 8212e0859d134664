"""What `tsedge stream` shows in a terminal, and how a view is redrawn in place."""

import itertools
import shutil
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tsedge.cli.output import CLEAR_TO_END_OF_SCREEN
from tsedge.errors import printable
from tsedge.runtime.decision import Decision
from tsedge.runtime.events import Event

_CURSOR_UP = "\x1b[A"
_SECONDS_BETWEEN_DRAWS = 0.1
_SECONDS_BETWEEN_RATES = 1.0
_ANSWER_WIDTH = 16  # characters
_BAR_WIDTH = 20  # characters
_SPARE_LINES = 2  # of the terminal, so that the view never scrolls


@dataclass
class _Sensor:
    decision: Decision  # the latest
    counted_time: float  # when the rate was last worked out
    counted_index: int  # the index at `counted_time`
    rate: float | None = None  # samples a second

    def count(self, now: float) -> None:
        seconds = now - self.counted_time
        if seconds >= _SECONDS_BETWEEN_RATES:
            self.rate = max(0, self.decision.index - self.counted_index) / seconds
            self.counted_time = now
            self.counted_index = self.decision.index

    def line(self) -> str:
        decision = self.decision
        line = _answer(decision).ljust(_ANSWER_WIDTH)
        if decision.label is not None and len(decision.probabilities):
            confidence = float(decision.probabilities.max())
            bar = ("#" * round(_BAR_WIDTH * confidence)).ljust(_BAR_WIDTH, ".")
            line += f" {bar} {confidence:4.0%}"
        for name, value in (decision.values or {}).items():
            line += f" {name} {value:.4g}"
        line += f"  sample {decision.index:,}"
        if self.rate:
            line += f"  {self.rate:,.0f} samples/s"
        return line


class LiveView:
    """A line for each sensor, redrawn in place, under a history of events or of changes of label."""

    def __init__(self) -> None:
        self._draw_time = 0.0
        self._sensors: dict[str | None, _Sensor] = {}

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        write(self._lines())

    def update(self, name: str | None, decisions: Sequence[Decision], events: Sequence[Event], history: bool) -> None:
        """With `history`, each change of the answer is kept above the view. Events always are."""
        now = time.monotonic()
        kept = [f"{_when(event)}  {_answer(event)} {'began' if event.kind == 'start' else 'ended'}" for event in events]
        for decision in decisions:
            sensor = self._sensors.setdefault(name, _Sensor(decision, now, decision.index))
            has_changed = decision.fresh or _answer(decision) != _answer(sensor.decision)
            if history and has_changed and _answer(decision):
                kept.append(f"{_when(decision)}  {_answer(decision)}")
            sensor.decision = decision
        if decisions:
            self._sensors[name].count(now)

        if kept or now - self._draw_time >= _SECONDS_BETWEEN_DRAWS:
            self._draw_time = now
            redraw(self._lines(), kept=[_of_sensor(name, line) for line in kept])

    def _lines(self) -> list[str]:
        return fitted(_of_sensor(name, sensor.line()) for name, sensor in self._sensors.items())


def fitted(lines: Iterable[str]) -> list[str]:
    """As much of the lines as the terminal shows without wrapping or scrolling."""
    width, height = shutil.get_terminal_size()
    shown = itertools.islice(lines, max(1, height - _SPARE_LINES))
    return [_cut(printable(line), width - 1) for line in shown]


def redraw(view: Sequence[str], kept: Sequence[str] = ()) -> None:
    """Replace the last view. The `kept` lines stay above it."""
    write([*kept, *view])
    sys.stdout.write(_CURSOR_UP * len(view))  # back to the view's top, from where the next output clears it
    sys.stdout.flush()


def write(lines: Sequence[str]) -> None:
    sys.stdout.write(CLEAR_TO_END_OF_SCREEN + "".join(f"{line}\n" for line in lines))


def _of_sensor(name: str | None, line: str) -> str:
    return printable(f"{name}  {line}" if name else line)


def _cut(line: str, width: int) -> str:
    """The dots keep a number that is cut from reading as a smaller one."""
    return line if len(line) <= width else f"{line[: width - 3]}..."


def _answer(item: Decision | Event) -> str:
    """Empty for a decision that consists of values alone."""
    if item.fault:
        return f"(fault: {item.fault})"
    if item.label is not None:
        return item.label
    return "" if isinstance(item, Decision) and item.values else "(unknown)"


def _when(item: Decision | Event) -> str:
    return f"sample {item.index:,}" if item.time is None else str(item.time).replace("T", " ")
