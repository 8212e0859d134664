"""The command group. Subcommands are imported when needed, and every failure ends in one message."""

import importlib
import io
import logging
import os
import sys
from typing import Any

import click

from tsedge import process
from tsedge.cli import interrupts
from tsedge.cli.output import CLEAR_TO_END_OF_SCREEN
from tsedge.errors import TsedgeError, exhausted_memory, explain_missing, printable

COMMANDS = (
    "demo",
    "record",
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
TRAINING_COMMANDS = ("train", "search")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *_plugin_commands()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return _plugin_commands().get(cmd_name)
        command: click.Command = importlib.import_module(f"tsedge.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()  # here, a closed pipe or a full disk still gets its proper ending
            return result
        except BrokenPipeError:  # whoever read the output has all they want
            _discard_output()
            ctx.exit(0)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception as error:
            message = _explain(error, ctx.invoked_subcommand)
            if message is not None:
                raise click.ClickException(printable(message)) from None
            if interrupts.requested:  # a library has turned the interrupt into an error of its own
                raise click.Abort from None
            raise


def _explain(error: Exception, command: str | None) -> str | None:
    """The message for a failure that is no bug."""
    if isinstance(error, TsedgeError):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        return explain_missing(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    memory = exhausted_memory(error)
    if memory == "GPU":
        return "the GPU is out of memory; stop other programs that use it, or use --device cpu"
    if memory and command in TRAINING_COMMANDS:
        return "out of memory; try a shorter --window, a longer --stride or a smaller model"
    return "out of memory" if memory else None


def _discard_output() -> None:
    """Python flushes stdout once more at exit, and would print that failure too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _plugin_commands() -> dict[str, click.Command]:
    from tsedge.plugin.registry import COMMAND, discover

    return {entry.name: entry.item for entry in discover().of_kind(COMMAND) if entry.name not in COMMANDS}


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        clear = CLEAR_TO_END_OF_SCREEN if sys.stderr.isatty() else ""  # a live view may be in the way
        prefix = "warning: " if record.levelno > logging.INFO else ""
        sys.stderr.write(f"{clear}{prefix}{printable(record.getMessage())}\n")
        sys.stderr.flush()


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tsedge-kit")
def cli() -> None:
    """From sensor recordings to a classifier that streams on a small device."""


def show_messages() -> None:
    for package in ("tsedge", "tsedge_plugins", "tsedge_exporters"):
        logger = logging.getLogger(package)
        logger.handlers = [Messages()]
        logger.propagate = False
        logger.setLevel(logging.INFO)


def main() -> None:
    process.collect_garbage_seldom()
    for output in (sys.stdout, sys.stderr):
        if isinstance(output, io.TextIOWrapper):  # a locale's own encoding cannot hold every label
            output.reconfigure(encoding="utf-8", errors="backslashreplace")
    show_messages()
    try:
        try:
            interrupts.unwind()
            cli()
        finally:
            interrupts.release()
    except KeyboardInterrupt:  # just before or after the stretch in which click answers it in the same way
        sys.exit("Aborted!")
