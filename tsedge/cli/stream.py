import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import JsonLines

if TYPE_CHECKING:
    from tsedge.runtime.events import Event
    from tsedge.runtime.source import Source
    from tsedge.runtime.stream import Decision


@click.command("stream")
@click.argument("model", type=options.PATH)
@click.argument("source", default="-")
@click.option("--events", is_flag=True, help="Print the start and end of events instead of decisions.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines, also in a terminal.")
@click.option(
    "--max-sensors", type=click.IntRange(1), default=256, show_default=True, help="Streams of a wildcard topic."
)
@click.option(
    "--timeout", default=30.0, show_default=True, help="Seconds to wait for the first valid sample; 0 for ever."
)
@options.device
@options.table
def command(model: Path, source: str, as_json: bool, device: str, **given: Any) -> None:
    """Classify samples as they arrive.

    SOURCE is - for standard input (the default), a file, serial:///dev/ttyUSB0?baud=115200 or mqtt://host/topic.
    """
    from tsedge.cli.live_view import LiveView
    from tsedge.runtime.service import Service
    from tsedge.samples.reading import Reading

    loaded, reading, opened = tsedge.load(model, device), Reading.take(given), _open(source)
    lines = JsonLines(loaded.labels)
    view = LiveView() if sys.stdout.isatty() and not as_json else None

    def show(sensor: str | None, decisions: "Sequence[Decision]", events: "Sequence[Event]") -> None:
        origin = {} if sensor is None else {"sensor": sensor}
        texts = (
            [lines.event(one, origin) for one in events]
            if given["events"]
            else [lines.decision(one, origin) for one in decisions]
        )
        for text in texts:
            opened.publish(sensor, text)
        if view:
            view.update(sensor, decisions, events, history=not given["events"])
        elif texts:
            sys.stdout.write("\n".join(texts) + "\n")
            sys.stdout.flush()

    with contextlib.suppress(KeyboardInterrupt), view or contextlib.nullcontext():
        Service(loaded, opened, show, reading, **given).run()


def _open(address: str) -> "Source":
    scheme, found, _ = address.partition("://")
    if not found:
        from tsedge.runtime.file_source import FileSource

        return FileSource(address)
    from tsedge.registry import discover
    from tsedge.specs import SourceSpec

    source: Source = discover().get(SourceSpec, scheme).load()(address)
    return source
