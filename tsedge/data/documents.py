"""Tells the texts that lie beside recordings, such as notes and licences, from the recordings."""

from pathlib import Path

_NOTE_SUFFIXES = (".txt", ".log")
_HEAD_LENGTH = 4096  # characters by which a file is judged
_MIN_LETTERS_PER_DIGIT = 3  # in prose


def may_be_notes(file: Path) -> bool:
    """Whether the suffix is one of those that people give to notes as well as to tables."""
    return file.suffix.lower() in _NOTE_SUFFIXES


def is_prose(file: Path) -> bool:
    """Whether a file starts with far more letters than digits, as notes do and recordings do not."""
    with file.open(encoding="utf-8", errors="replace") as opened:
        head = opened.read(_HEAD_LENGTH)
    letters = sum(map(str.isalpha, head))
    digits = sum(map(str.isdecimal, head))
    return letters > _MIN_LETTERS_PER_DIGIT * digits
