"""Tells the kinds of interval files apart, and reads them."""

from dataclasses import replace
from pathlib import Path

from tsedge.data.label.intervals import label_studio, table
from tsedge.data.label.intervals.interval import Interval
from tsedge.data.recordings import open_text
from tsedge.errors import TsedgeError
from tsedge.read_options import ReadOptions


def read_intervals(options: ReadOptions) -> list[Interval]:
    path = Path(str(options.intervals))
    with open_text(path) as file:
        text = file.read()
    if label_studio.is_export(text):
        intervals = label_studio.read(path, text)
    else:
        intervals = table.read(path, text, options.decimal)
    if not intervals:
        raise TsedgeError(f"{path} holds no intervals")
    return intervals


def options_for_test_data(options: ReadOptions) -> ReadOptions:
    """The intervals of the training data label the test data too, but only if each names its file."""
    if options.intervals and all(interval.file for interval in read_intervals(options)):
        return options
    return replace(options, intervals=None)
