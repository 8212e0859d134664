"""The command group. Subcommands are imported when needed, and every failure ends in one message."""

import atexit
import gc
import importlib
import logging
import os
import signal
import sys
from typing import Any

import click

from tsedge.errors import TsedgeError, explain_missing, printable

COMMANDS = (
    "demo",
    "inspect",
    "train",
    "evaluate",
    "predict",
    "export",
    "stream",
    "bench",
    "enroll",
    "search",
    "plugins",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *_added()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return _added().get(cmd_name)
        command: click.Command = importlib.import_module(f"tsedge.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # whoever read the output has all they want
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except TsedgeError as error:
            message = str(error)
        except ModuleNotFoundError as error:
            message = explain_missing(error)
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        except MemoryError:
            message = "out of memory"
        raise click.ClickException(printable(message))


def _added() -> dict[str, click.Command]:
    from tsedge.registry import discover

    registry = discover()
    return {
        entry.name: entry.item for entry in registry.entries if entry.kind == "command" and entry.name not in COMMANDS
    }


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        clear = "\r\x1b[J" if sys.stderr.isatty() else ""  # a live view may be in the way
        print(
            f"{clear}{'warning: ' if record.levelno > logging.INFO else ''}{printable(record.getMessage())}",
            file=sys.stderr,
            flush=True,
        )


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tsedge-kit")
def cli() -> None:
    """From sensor recordings to a classifier that streams on a small device."""


def show_messages() -> None:
    for package in ("tsedge", "tsedge_plugins", "tsedge_exporters"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [Messages()], False
        logger.setLevel(logging.INFO)


def main() -> None:
    # torch makes millions of lasting objects. Collecting among them takes a sixth of an export, and a second at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    show_messages()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)  # both unwind, so that events close and files stay whole
    cli()
