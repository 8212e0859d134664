"""What a live source may send, a line at a time and all at once."""

import json

import numpy as np
import pytest
from helpers import csv_text, json_lines, signal, succeeds, write_csv

import tsedge
from tsedge.live.service import Service
from tsedge.runtime.source import Chunk, Outage, Source

SAMPLES = signal("slow", 200)
ROWS = csv_text(SAMPLES, rate=0, header="").splitlines()
LOST = Outage("lost")


@pytest.fixture(params=["by line", "at once"])
def decide(request, model_file):
    """The index and probabilities of each decision for these lines and outages."""

    def run(*items, sensor="a"):
        class Script(Source):
            def read(self):
                waiting = b""
                for item in [*items, None]:
                    waiting += f"{item}\n".encode() if isinstance(item, str) else b""
                    if waiting and (request.param == "by line" or not isinstance(item, str)):
                        yield Chunk(waiting, sensor)
                        waiting = b""
                    yield from [item] * isinstance(item, Outage)

        found = []
        Service(tsedge.load(model_file), Script("script"), lambda _, decisions, __: found.extend(decisions)).run()
        return [(one.index, one.probabilities.tolist()) for one in found]

    return run


def objects(*names, count=200):
    return [json.dumps(dict(zip(names, row, strict=False))) for row in np.resize(SAMPLES, (count, 3)).tolist()]


@pytest.mark.parametrize(
    "line", ["calibrating x, y, z", "x y z saturated", '{"image": "' + "a" * 200_000 + '"}', '"\0'], ids=range(4)
)
def test_one_line_of_log_costs_no_sample(decide, line):
    wanted = decide("x,y,z", *ROWS)
    assert decide("x,y,z", *ROWS[:70], line, *ROWS[70:]) == decide(line, "x,y,z", *ROWS) == wanted


@pytest.mark.parametrize("lines", [objects("t", "rh", "p", count=2500), ["a,b,c", *ROWS * 13]], ids=["json", "csv"])
def test_a_sensor_with_other_channels_stays_refused(decide, lines):
    with pytest.raises(tsedge.TsedgeError, match="lacks the model's channel 'x'"):
        decide(*lines[:1500], LOST, *lines[1500:])


def test_a_message_among_rows_neither_renames_their_columns_nor_is_a_sample(decide):
    turned = csv_text(SAMPLES[:, ::-1], rate=0, header="").splitlines()
    assert decide("z,y,x", *turned[:70], "x:0.01,y:0.02,z:0.03", *turned[70:]) == decide(*ROWS)


def test_a_header_outlasts_an_outage(decide):
    turned = csv_text(SAMPLES[:, ::-1], rate=0, header="").splitlines()
    assert decide("x,y,z", *ROWS, "z,y,x", LOST, *turned) == decide("x,y,z", *ROWS, LOST, *ROWS)
    assert decide("z,y,x", *turned[:20], LOST, *turned) == decide(*ROWS)


def test_status_messages_and_optional_keys_do_not_settle_the_layout(decide):
    first, *rest = objects("x", "y", "z")
    status = '{"rssi": -60, "heap": 1, "uptime": 2}'
    assert decide(status, first[:-1] + ', "battery": 9}', *rest[:50], status, *rest[50:]) == decide(*ROWS)


@pytest.mark.parametrize("verb", ["stream", "predict"])
def test_other_units_get_a_note(verb, model_file, tmp_path):
    for factor in (1, 9.81, 1 / 9.81):
        said = succeeds(verb, model_file, write_csv(tmp_path / "a.csv", SAMPLES * factor)).stderr
        assert ("are the units the same?" in said) == (factor != 1)


def test_timestamps_show_holes_and_gaps_however_lines_arrive(decide, model_file, tmp_path):
    lines = csv_text(SAMPLES).splitlines()
    del lines[150:160], lines[90:92]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    wanted = json_lines(succeeds("predict", model_file, tmp_path / "a.csv").stdout)
    indices, probabilities = zip(*decide(*lines), strict=True)
    assert list(indices) == [one["index"] for one in wanted]
    np.testing.assert_allclose(probabilities, [list(one["probabilities"].values()) for one in wanted], atol=1e-5)
