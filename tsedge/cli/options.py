"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(path_type=Path, readable=False)


def listed(_context: click.Context, _parameter: click.Parameter, value: tuple[str, ...]) -> tuple[str, ...]:
    """For options that may be repeated, or hold a list with commas."""
    return tuple(item.strip() for text in value for item in text.split(",") if item.strip())


def numbers(context: click.Context, parameter: click.Parameter, value: tuple[str, ...]) -> tuple[float, ...]:
    try:
        return tuple(map(float, listed(context, parameter, value)))
    except ValueError:
        raise click.BadParameter("give numbers with commas between them") from None


def _settings(_context: click.Context, _parameter: click.Parameter, value: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in value):
        raise click.BadParameter("write it as KEY=VALUE")
    settings = {}
    for pair in value:
        name, _, text = pair.partition("=")
        settings[name.strip().replace("-", "_")] = text.strip()
    return settings


def _together(*options: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


columns = _together(
    click.option(
        "--channels", multiple=True, callback=listed, metavar="A,B", help="Columns to use, by name or number."
    ),
    click.option("--rate", type=float, metavar="HZ", help="Sample rate of data without times."),
    click.option("--time", metavar="COLUMN", help="The time column, or 'none'. Found by itself otherwise."),
    click.option("--time-unit", type=click.Choice(["s", "ms", "us", "ns"]), help="Unit of a numeric time column."),
    click.option("--time-format", metavar="FORMAT", help="strptime form of dates."),
    click.option("--decimal", type=click.Choice([".", ","]), help="Decimal mark, where a file leaves it open."),
)
table = _together(
    columns,
    click.option("--group", metavar="COLUMN", help="Column that names the subject or device, whose rows stay apart."),
    click.option(
        "--row-channels", type=int, metavar="N", help="Each row is a whole series of N channels: x1 y1 z1 x2 y2 z2 ..."
    ),
)
labels = _together(
    click.option("--label", metavar="COLUMN", help="Take labels from this column."),
    click.option("--pattern", help="Take labels and groups from paths, as in '{label}_{trial}/sub_{group}.csv'."),
    click.option(
        "--intervals", metavar="FILE", help="Take labels from a table of intervals, Audacity or Label Studio."
    ),
    click.option("--rename", multiple=True, metavar="OLD=NEW", help="Rename or merge classes, as in 'F*=fall'."),
    click.option(
        "--ignore-label", "ignore_labels", multiple=True, metavar="LABEL", help="Leave out samples with this label."
    ),
    click.option(
        "--background", metavar="LABEL", help="The class that is no event, and that lies between --intervals."
    ),
)
windows = _together(
    click.option("--window", metavar="N", help="Samples in a window, or a duration such as 2s."),
    click.option("--hop", metavar="N", help="Samples, or a duration, between decisions.  [default: window / 8]"),
    click.option(
        "--stride", metavar="N", help="Samples, or a duration, between training windows.  [default: window / 4]"
    ),
)
training = _together(
    click.option("--test", type=PATH, metavar="DATA", help="Data to score the finished model on."),
    click.option("--test-groups", multiple=True, callback=listed, metavar="A,B", help="Groups to keep as test data."),
    click.option("--folds", type=int, metavar="K", help="Cross-validate.  [default: with few groups or recordings]"),
    click.option("--seed", type=int, help="[default: 0]"),
    click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True),
    click.option("--force", is_flag=True, help="Replace an earlier run."),
)
settings = click.option(
    "--set", "settings", multiple=True, callback=_settings, metavar="KEY=VALUE", help="A setting; see `tsedge plugins`."
)
task = click.option("--task", metavar="NAME", help="See `tsedge plugins`.  [default: the model's own]")
run_folder = click.option("-o", "--output", type=PATH, required=True, metavar="RUN", help="The run folder to write.")
device = click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
live_limits = _together(
    click.option(
        "--max-sensors", type=click.IntRange(1), default=256, show_default=True, help="Most sensors to follow at once."
    ),
    click.option(
        "--timeout", default=30.0, show_default=True, help="Seconds to wait for the first valid sample; 0 for ever."
    ),
)
pcm = click.option(
    "--pcm",
    type=click.Choice(["s16le", "s24le", "s32le", "f32le"]),
    help="The source brings raw binary samples in this encoding, with the channels interleaved.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
