import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.decision_lines import JsonLines

if TYPE_CHECKING:
    from tsedge.cli.live_view import LiveView
    from tsedge.runtime.decision import Decision
    from tsedge.runtime.events import Event
    from tsedge.runtime.source import Source


@click.command("stream")
@click.argument("model", type=options.PATH)
@click.argument("source", default="-")
@click.option("--events", is_flag=True, help="Print the start and end of events instead of decisions.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines, also in a terminal.")
@options.live_limits
@options.pcm
@options.device
@options.table
def command(
    model: Path,
    source: str,
    events: bool,
    as_json: bool,
    max_sensors: int,
    timeout: float,
    pcm: str | None,
    device: str,
    **given: Any,
) -> None:
    """Classify samples as they arrive.

    SOURCE is - for standard input (the default), a file, serial:///dev/ttyUSB0?baud=115200 or mqtt://host/topic.
    It brings lines of text, a WAV file or, with --pcm, raw binary samples.
    """
    from tsedge.cli.live_view import LiveView
    from tsedge.live.service import Service
    from tsedge.options import read_options
    from tsedge.plugin.sources import open_source

    loaded = tsedge.load(model, device)
    reading = read_options(given)
    opened = open_source(source)
    view = LiveView() if sys.stdout.isatty() and not as_json else None
    output = _Output(opened, JsonLines(loaded.labels), view, events)
    with contextlib.suppress(KeyboardInterrupt), view or contextlib.nullcontext():
        Service(loaded, opened, output, reading, events=events, max_sensors=max_sensors, timeout=timeout, pcm=pcm).run()
    output.raise_failure()


class _Output:
    """Publishes each result through its source, and prints it."""

    def __init__(self, source: "Source", lines: JsonLines, view: "LiveView | None", only_events: bool) -> None:
        self._source = source
        self._lines = lines
        self._view = view
        self._only_events = only_events
        self._can_print = True
        self._failure: OSError | None = None

    def __call__(self, sensor: str | None, decisions: "Sequence[Decision]", events: "Sequence[Event]") -> None:
        origin = {} if sensor is None else {"sensor": sensor}
        if self._only_events:
            texts = [self._lines.event(event, origin) for event in events]
            publish = self._source.publish_event
        else:
            texts = [self._lines.decision(decision, origin) for decision in decisions]
            publish = self._source.publish
        for text in texts:
            publish(sensor, text)

        try:
            if self._can_print and self._view:
                self._view.update(sensor, decisions, events, history=not self._only_events)
            elif self._can_print and texts:
                sys.stdout.write("\n".join(texts) + "\n")
                sys.stdout.flush()
        except OSError as error:
            self._can_print = False
            self._failure = error
        # Without decisions, the service is ending each sensor's open event, as after a Ctrl-C that has also stopped
        # the pipe's reader. Those ends must all be published, so the failure waits.
        if decisions:
            self.raise_failure()

    def raise_failure(self) -> None:
        """Raise what went wrong in printing, once."""
        failure = self._failure
        self._failure = None
        if failure:
            raise failure
