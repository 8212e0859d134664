"""Bytes as they arrive, to table lines."""

import codecs
import io
import json
from collections.abc import Sequence
from typing import Any

from tsedge.samples import limits
from tsedge.samples.cells import key
from tsedge.samples.reading import Inputs


class LineSplitter:
    """Carries a partial line over to the next chunk. An endless line is cut just past the limit."""

    def __init__(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        self._partial = ""

    def push(self, data: bytes, final: bool = False) -> list[str]:
        *lines, rest = (self._partial + self._decoder.decode(data, final)).split("\n")
        self._partial = "" if final else rest[: limits.LINE + 1]
        return [*lines, rest] if final and rest else lines


class JsonRows:
    """Rewrites JSON lines as CSV, so that one table reader serves both.

    A line is a sample or a list of samples. A sample is a list of numbers or an object. The first object that
    can feed the model gives the header. Whatever does not fit stays as it is, for the table reader to reject.
    """

    def __init__(self, expected: Inputs) -> None:
        self._expected = expected
        self._header: list[str] | None = None

    def rewrite(self, lines: Sequence[str]) -> list[str]:
        result = []
        for line in lines:
            try:
                result += self._rows(json.loads(line)) if line.lstrip().startswith(("{", "[")) else [line]
            except (ValueError, TypeError, KeyError, RecursionError):
                result.append(line)
        return result

    def _rows(self, message: Any) -> list[str]:
        batch = isinstance(message, list) and message and isinstance(message[0], list | dict)
        rows, header = [], self._header
        for sample in message if batch else [message]:
            if isinstance(sample, dict):
                sample = dict(_flatten(sample, ""))
                if header is None:
                    header = self._names(sample)
                    rows.append(",".join(map(_cell, header)))
                sample = [sample[name] for name in header]
            rows.append(",".join(map(_cell, sample)))
        self._header = header
        return rows

    def _names(self, sample: dict[str, Any]) -> list[str]:
        numbers = sum(isinstance(value, int | float) for value in sample.values())
        if numbers < len(self._expected.channels):
            raise ValueError("not a sample")
        return list(sample)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return '"' + " ".join(value.split()).replace('"', '""') + '"'
    return "nan" if value is None else repr(value + 0)


def _flatten(value: Any, prefix: str) -> list[tuple[str, Any]]:
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [pair for name, item in items for pair in _flatten(item, f"{prefix}{key(str(name))}.")]
    return [(prefix[:-1], value)]
