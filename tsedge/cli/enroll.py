from pathlib import Path
from typing import Any

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import say


@click.command("enroll")
@click.argument("model", type=options.PATH)
@click.argument("name")
@click.argument("examples", type=options.PATH, nargs=-1)
@click.option("--remove", is_flag=True, help="Forget the enrolled class NAME.")
@options.table
def command(model: Path, name: str, examples: tuple[Path, ...], remove: bool, **given: Any) -> None:
    """Teach an exported embedding model a new class.

    EXAMPLES are files or folders that show the class NAME alone. The model files do not change.
    """
    if remove == bool(examples):
        raise click.UsageError("give EXAMPLES or --remove")
    if remove:
        from tsedge.runtime import enrolment

        say([f"removed {name!r} from {enrolment.remove(model, tsedge.load(model).card, name)}"])
    else:
        say([f"enrolled {name!r} in {tsedge.enroll(model, name, *examples, **given)}"])
