"""Tells the texts that lie beside recordings, such as notes and licences, from the recordings."""

from collections.abc import Collection
from pathlib import Path

_NOTE_SUFFIXES = (".txt", ".log")
_MEMO_SUFFIXES = (".m4a", ".mp3", ".ogg", ".oga", ".opus", ".caf", ".aif", ".aiff", ".aifc")
_SOUND_SUFFIXES = (".wav", ".flac", *_MEMO_SUFFIXES)
_HEAD_LENGTH = 4096  # characters by which a file is judged
_MIN_LETTERS_PER_DIGIT = 3  # in prose
_MIN_LISTED_FILES = 2  # the title of a recording may name one


def may_be_notes(file: Path) -> bool:
    """Whether the suffix is one of those that people give to notes as well as to tables."""
    return file.suffix.lower() in _NOTE_SUFFIXES


def may_be_memo(file: Path) -> bool:
    """Whether the suffix is one of those in which phones and computers save voice memos."""
    return file.suffix.lower() in _MEMO_SUFFIXES


def is_sound(file: Path) -> bool:
    return file.suffix.lower() in _SOUND_SUFFIXES


def is_prose(file: Path) -> bool:
    """Whether a file starts with far more letters than digits, as notes do and recordings do not."""
    head = _head(file)
    letters = sum(map(str.isalpha, head))
    digits = sum(map(str.isdecimal, head))
    return letters > _MIN_LETTERS_PER_DIGIT * digits


def mentions(file: Path, suffixes: Collection[str]) -> bool:
    """Whether a file starts as a list of files with one of these suffixes does: it names several."""
    head = _head(file).lower()
    return sum(map(head.count, suffixes)) >= _MIN_LISTED_FILES


def _head(file: Path) -> str:
    with file.open(encoding="utf-8", errors="replace") as opened:
        return opened.read(_HEAD_LENGTH)
