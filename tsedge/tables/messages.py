"""Lines that are messages, not rows, rewritten as CSV so that one table reader serves both."""

import json
import math
import re
from typing import Any

from tsedge.errors import TsedgeError, quoted
from tsedge.read_options import Inputs, ReadOptions
from tsedge.tables.cells import key
from tsedge.tables.columns import named_channels

UNFIT = "{...}"  # stands for a message that is no sample, whose numbers could pass for a row

_STAMP = re.compile(r"^\d\d:\d\d:\d\d\.\d{3} -> ")  # of Arduino's serial monitor: when the line reached the computer
_PAIR = r"([A-Za-z_]\w*) ?[:=] ?([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|nan)"
_PAIRS = re.compile(rf"{_PAIR}(?:[,;\s]+{_PAIR})*[,;\s]*")
_ROW = re.compile(r"\s*-?\d[\d.:\-TZ]*([,;|\s]+-?[\d.]+){2}")
_THIRD_IN_LIST = re.compile(r"(.+?)\.2\.[^\d]")  # the flattened name of a value of a list's third object
_MESSAGE = re.compile(rf"\s*[{{\[]|{_STAMP.pattern}|{_PAIR}")


def is_message(line: str) -> bool:
    return _MESSAGE.match(line) is not None


class Messages:
    """A line is JSON, or `x:1,y:2` as for Arduino's plotter. JSON is a list of numbers, an object, or a list of those.

    The first line with names that can feed the model gives the header; later ones may lack any but the channels.
    Once more than `patience` messages in a row have not fitted, the next one may give another header.
    """

    def __init__(self, reading: ReadOptions, expected: Inputs | None, patience: float = math.inf) -> None:
        self._reading, self._expected, self._patience = reading, expected, patience
        self._unfit_run = 0
        self._header: dict[str, bool] = {}  # whether each name is needed
        self._before = ""  # the last line
        self.problem = ""  # of the last line that became UNFIT

    def rewrite(self, lines: list[str]) -> list[str]:
        if not any(map(_MESSAGE.match, lines)):
            self._before = lines[-1] if lines else self._before
            return lines
        rows = []
        for line in lines:
            line = _STAMP.sub("", line)
            rows += self._rewrite(line.strip()) if is_message(line) else [line]
            self._before = line
        return rows

    def _rewrite(self, line: str) -> list[str]:
        if self._unfit_run > self._patience:
            self._header = {}
        rows = self._parse(line)
        self._unfit_run = self._unfit_run + 1 if rows == [UNFIT] else 0
        return rows

    def _parse(self, line: str) -> list[str]:
        try:
            if line.startswith(("{", "[")):
                return self._rows(json.loads(line))
            if _PAIRS.fullmatch(line):
                return self._rows({name: float(value) for name, value in re.findall(_PAIR, line)})
        except (ValueError, TypeError, RecursionError) as error:
            self.problem = str(error) if isinstance(error, TsedgeError) else "has JSON that is no sample"
            return [line if line.startswith("[") else UNFIT]
        return [line]

    def _rows(self, message: Any) -> list[str]:
        batch = isinstance(message, list) and message and isinstance(message[0], list | dict)
        rows, header = [], self._header
        for sample in message if batch else [message]:
            if isinstance(sample, dict):
                sample = dict(_flatten(sample, ""))
                if not header:
                    header = self._names(sample)
                    rows.append(",".join(map(_cell, header)))
                for name in header.keys() - sample.keys():
                    if header[name]:
                        raise TsedgeError(f"has no {quoted(name)}")
                sample = list(map(sample.get, header))
            rows.append(",".join(map(_cell, sample)))
        self._header = header
        return rows

    def _names(self, sample: dict[str, Any]) -> dict[str, bool]:
        if _ROW.match(self._before):  # its names would pass for those of the table's columns
            raise TsedgeError("has a message among its rows")
        if not self._expected and not self._reading.channels:
            _refuse_packets(list(sample))
        numbers = [at for at, value in enumerate(sample.values()) if isinstance(value, int | float)]
        needed = named_channels(list(sample), self._reading, self._expected) or numbers
        if self._expected and len(needed) < len(self._expected.channels):
            raise TsedgeError(f"has {len(needed)} numbers, but the model takes {len(self._expected.channels)}")
        return {name: at in needed for at, name in enumerate(sample)}


def _refuse_packets(names: list[str]) -> None:
    """Stop where a message holds a list of samples, each of which would become channels of its own."""
    if packet := next(filter(None, map(_THIRD_IN_LIST.match, names)), None):
        raise TsedgeError(
            f"seems to have several samples in each message, in the list {quoted(packet[1])}; write one sample a line. "
            f"If the list holds different sensors, give --channels with names of the form {packet[1]}.0.KEY"
        )


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return '"' + " ".join(value.split()).replace('"', '""') + '"'
    return "nan" if value is None else repr(value + 0)


def _flatten(value: Any, prefix: str) -> list[tuple[str, Any]]:
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [pair for name, item in items for pair in _flatten(item, f"{prefix}{key(str(name))}.")]
    return [(prefix[:-1], value)]
