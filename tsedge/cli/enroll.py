from pathlib import Path
from typing import Any

import click

import tsedge
from tsedge.cli import options
from tsedge.cli.output import say
from tsedge.errors import quoted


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
        from tsedge import enrolling

        path = enrolling.remove(model, name)
        say([f"removed {quoted(name)} from {path}"])
    else:
        path = tsedge.enroll(model, name, *examples, **given)
        say([f"enrolled {quoted(name)} in {path}"])
