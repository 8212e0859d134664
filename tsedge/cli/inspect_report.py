"""The file of `tsedge inspect --report`: where it may be written, and the warnings that go into it."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from tsedge.errors import TsedgeError, for_shell
from tsedge.storage import files

_SUFFIXES = (".html", ".htm")  # which are never read as data
_LIBRARIES = ("matplotlib", "jinja2")
_WARNING_PACKAGES = ("tsedge", "tsedge_plugins")
_LARGEST_REPORT = 1 << 26  # bytes; a larger file is not read to see whether it is one
_SEAL_OPENING = b"\n<!-- written by tsedge inspect; sha256 of what is above: "


def check(report: Path) -> None:
    """Refuse, before the data is read, a report that cannot be drawn or would cost the user a file."""
    for library in _LIBRARIES:
        if find_spec(library) is None:
            raise ModuleNotFoundError(name=library)
    _check_place(report)


def write(report: Path, page: bytes) -> None:
    _check_place(report)  # again, since something may have appeared there meanwhile
    files.replace_files({report: _sealed(page)})


def _check_place(report: Path) -> None:
    if report.is_dir():
        raise TsedgeError(f"{report} is a folder; name a file, as in --report {for_shell(str(report / 'data.html'))}")
    if report.suffix.lower() not in _SUFFIXES:
        raise TsedgeError(f"the report is a web page, so its name must end in .html, which {report} does not")
    target = files.real_path(report)
    if target.suffix.lower() not in _SUFFIXES:
        raise TsedgeError(f"{report} is a link to {target}, which is no .html file; choose another --report")
    if files.holds_data(report) and not _is_earlier_report(report):
        raise TsedgeError(
            f"that would overwrite {report}, which is no report of tsedge inspect, or has been edited; "
            "choose another --report"
        )


def _sealed(page: bytes) -> bytes:
    """The last line tells a report from any other page, and from one to which the user has added notes."""
    return page + _SEAL_OPENING + f"{hashlib.sha256(page).hexdigest()} -->\n".encode()


def _is_earlier_report(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size > _LARGEST_REPORT:
        return False
    content = path.read_bytes()
    page, _, _ = content.rpartition(_SEAL_OPENING)
    return content == _sealed(page)


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """A list that gains each warning that is printed while the block runs."""
    collector = _Collector()
    for package in _WARNING_PACKAGES:
        logging.getLogger(package).addHandler(collector)
    try:
        yield collector.messages
    finally:
        for package in _WARNING_PACKAGES:
            logging.getLogger(package).removeHandler(collector)
