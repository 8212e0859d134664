import logging
import math
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tsedge import limits
from tsedge.cli import interrupts, options
from tsedge.cli.output import say
from tsedge.errors import TsedgeError

if TYPE_CHECKING:
    from tsedge.live.recorder.track import Track

log = logging.getLogger(__name__)


@click.command("record")
@click.argument("source", default="-")
@click.option("-o", "--output", type=options.PATH, required=True, metavar="DIR", help="The folder of all classes.")
@click.option("--label", required=True, metavar="NAME", help="The class that is being recorded.")
@click.option("--group", metavar="NAME", help="The subject or device that is being recorded.")
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    metavar="N",
    help="Stop this long after the first sample.  [default: at Ctrl-C]",
)
@options.pcm
@click.option(
    "--pcm-channels",
    type=click.IntRange(1, limits.CHANNELS),
    metavar="N",
    help="The channels that --pcm interleaves.  [default: 1]",
)
@click.option("--sensor-column", metavar="COLUMN", help="Column that tells sensors apart. Found by itself otherwise.")
@options.columns
@options.live_limits
def command(
    source: str,
    output: Path,
    label: str,
    group: str | None,
    seconds: float | None,
    pcm: str | None,
    pcm_channels: int | None,
    sensor_column: str | None,
    max_sensors: int,
    timeout: float,
    **given: Any,
) -> None:
    """Save samples as they arrive, for training.

    SOURCE is - for standard input (the default), serial:///dev/ttyUSB0?baud=115200 or mqtt://host/topic.
    """
    from tsedge.cli.level_view import LevelView
    from tsedge.live.feed import FeedOptions
    from tsedge.live.pcm import PcmFormat
    from tsedge.live.recorder.places import Places
    from tsedge.live.recorder.session import Limits, Session
    from tsedge.options import read_options
    from tsedge.plugin.sources import open_source

    if pcm_channels and not pcm:
        raise TsedgeError("--pcm-channels needs the encoding too, as in --pcm s16le")
    places = Places(output, label, group)
    reading = read_options({**given, "group": sensor_column})
    feed = FeedOptions(
        reading=reading,
        needs_group=bool(sensor_column),
        pcm=PcmFormat(pcm, pcm_channels or 1, reading.rate) if pcm else None,
    )
    view = LevelView() if sys.stdout.isatty() else None
    session = Session(
        open_source(source),
        places,
        feed,
        Limits(seconds=seconds or math.inf, timeout=timeout, max_sensors=max_sensors),
        watcher=view.update if view else None,
    )
    try:
        session.run(uninterrupted=interrupts.deferred)
    finally:
        if view:
            view.leave()
    _report(session.tracks)
    say([f"when all classes are recorded: {shlex.join(places.training_command())}"])


def _report(tracks: "Sequence[Track]") -> None:
    for track in tracks:
        first, *others = track.saved.paths
        more = f", and in {len(others)} more after gaps" if others else ""
        say([f"saved {track.saved.samples:,} samples of {', '.join(track.saved.channels)} in {first}{more}"])
    if any(track.saved.lacks_rate for track in tracks):
        log.warning(
            "some samples have no timestamps, and came too briefly or too fast to show their rate; "
            "give --rate to `tsedge record`, or to `tsedge train`"
        )
