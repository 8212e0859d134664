"""What `tsedge stream` shows in a terminal."""

import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from tsedge.errors import printable
from tsedge.runtime.events import Event
from tsedge.runtime.stream import Decision

_REDRAW = 0.1  # seconds


@dataclass
class _Row:
    decision: Decision
    since: float  # when the rate was last worked out
    index: int  # at that time
    rate: float | None = None


class LiveView:
    """A line for each sensor, redrawn in place, under a history of events or of changes of label."""

    def __init__(self) -> None:
        self._drawn = 0.0
        self._rows: dict[str | None, _Row] = {}

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        sys.stdout.write("\r\x1b[J" + "".join(f"{line}\n" for line in self._lines()))

    def update(self, sensor: str | None, decisions: Sequence[Decision], events: Sequence[Event], history: bool) -> None:
        now = time.monotonic()
        past = [f"{_when(event)}  {_shown(event)} {'began' if event.kind == 'start' else 'ended'}" for event in events]
        for decision in decisions:
            row = self._rows.setdefault(sensor, _Row(decision, now, decision.index))
            if history and (decision.fresh or _shown(decision) != _shown(row.decision)):
                past.append(f"{_when(decision)}  {_shown(decision)}")
            row.decision = decision
            if now - row.since >= 1 and decision is decisions[-1]:
                row.rate, row.since, row.index = (
                    max(0, decision.index - row.index) / (now - row.since),
                    now,
                    decision.index,
                )
        if past or now - self._drawn >= _REDRAW:
            self._drawn, lines = now, self._lines()
            past = [printable(f"{sensor}  {line}" if sensor else line) for line in past]
            # The cursor goes back to the view's top, from where the next output clears it.
            sys.stdout.write("\r\x1b[J" + "".join(f"{line}\n" for line in past + lines) + "\x1b[A" * len(lines))
            sys.stdout.flush()

    def _lines(self) -> list[str]:
        width, height = shutil.get_terminal_size()
        lines = []
        for sensor, row in list(self._rows.items())[: max(1, height - 2)]:
            confidence = float(row.decision.probabilities.max())
            bar = ("#" * round(20 * confidence)).ljust(20, ".")
            certainty = "" if row.decision.label is None else f" {bar} {confidence:4.0%}"
            rate = f"  {row.rate:,.0f} samples/s" if row.rate else ""
            line = f"{_shown(row.decision):<16}{certainty}  sample {row.decision.index:,}{rate}"
            lines.append(_cut(printable(f"{sensor}  {line}" if sensor else line), width - 1))
        return lines


def _cut(line: str, width: int) -> str:
    """The dots keep a number that is cut from reading as a smaller one."""
    return line if len(line) <= width else f"{line[: width - 3]}..."


def _shown(item: Decision | Event) -> str:
    return f"(fault: {item.fault})" if item.fault else item.label or "(unknown)"


def _when(item: Decision | Event) -> str:
    return f"sample {item.index:,}" if item.time is None else str(item.time).replace("T", " ")
