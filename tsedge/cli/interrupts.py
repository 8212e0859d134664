"""Ctrl-C and SIGTERM. Both unwind the command, so that events are ended and files stay whole.

This file imports next to nothing, so that it can be in place before the rest is loaded.
"""

import contextlib
import signal
import sys
from collections.abc import Iterator
from types import FrameType

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
RETRY_SECONDS = 0.02  # after which a stop that came at a bad moment is tried again

requested = False  # whether the user has asked to stop
_is_deferring = False


def hold() -> None:
    """Only take note of a stop, until `unwind` is called."""
    for number in STOP_SIGNALS:
        signal.signal(number, _take_note)


def unwind() -> None:
    """From here on, a stop raises KeyboardInterrupt."""
    sys.unraisablehook = _on_unraisable
    for number in STOP_SIGNALS:
        signal.signal(number, _on_stop)
    if requested:
        raise KeyboardInterrupt


def release() -> None:
    """The command is over, and nothing is left to unwind. A stop ends the process at once."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, 0)


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """A first stop that comes within this block raises KeyboardInterrupt only at its end."""
    global _is_deferring
    was_requested = requested
    _is_deferring = True
    try:
        yield
    finally:
        _is_deferring = False
    if requested and not was_requested:
        raise KeyboardInterrupt


def _take_note(_number: int, _frame: FrameType | None) -> None:
    global requested
    requested = True


def _on_stop(number: int, frame: FrameType | None) -> None:
    if requested:  # whoever asks twice does not want to wait
        raise KeyboardInterrupt
    _take_note(number, frame)
    if not _is_deferring:
        _raise_outside_imports(number, frame)


def _raise_outside_imports(_number: int, frame: FrameType | None) -> None:
    """An extension module that is interrupted while it loads may raise ImportError, swallow the stop, or crash."""
    if not (_is_importing(frame) and _try_again_soon()):
        raise KeyboardInterrupt


def _is_importing(frame: FrameType | None) -> bool:
    while frame is not None:
        if frame.f_code.co_filename.startswith("<frozen importlib."):
            return True
        frame = frame.f_back
    return False


def _try_again_soon() -> bool:
    """Returns whether this system has a timer for that."""
    if sys.platform == "win32":
        return False
    signal.signal(signal.SIGALRM, _raise_outside_imports)
    signal.setitimer(signal.ITIMER_REAL, RETRY_SECONDS)
    return True


def _on_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    """In a finaliser, Python would print the stop as a traceback and carry on."""
    if issubclass(unraisable.exc_type, KeyboardInterrupt):
        _try_again_soon()
    elif not requested:  # after a stop, objects that it left half built fail in their finalisers
        sys.__unraisablehook__(unraisable)
