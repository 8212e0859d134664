"""One sensor of the live service."""

import pytest
from helpers import csv_text, signal

import tsedge
from tsedge.live.feed import Batch, Feed, FeedOptions
from tsedge.live.sensor import Sensor
from tsedge.read_options import ReadOptions
from tsedge.runtime.problems import ProblemLog
from tsedge.runtime.source import Source

IN_UNKNOWN_UNIT = csv_text(signal("slow", 100), rate=1 / 7, header="timestamp,x,y,z")
UNTIMED = csv_text(signal("slow", 100), rate=0, header="x,y,z")


@pytest.mark.parametrize("then", ["a gap", "another table"])
def test_an_error_names_its_sensor_once(then, model_file):
    model, reading, problems = tsedge.load(model_file), ReadOptions(), ProblemLog()
    sensor = Sensor(name="pump", output_name=None, model=model, reading=reading, problems=problems, events=None)

    def push(text):
        options = FeedOptions(reading, expected=model.card.inputs, window=model.window)
        for item in Feed("pump", Source("pump"), options).push(text.encode(), final=True):
            if isinstance(item, Batch):
                sensor.push(item)

    push(IN_UNKNOWN_UNIT)  # too few rows to be refused yet
    with pytest.raises(tsedge.TsedgeError, match=r"^pump: column 'timestamp' names no unit"):
        if then == "a gap":
            sensor.gap()
        else:
            push(UNTIMED)
