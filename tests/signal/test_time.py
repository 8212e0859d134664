"""The unit of timestamps, the rate that they give, and rows that are out of order."""

import json
import re

import numpy as np
import pandas
import pytest
from helpers import csv_text, fails, json_lines, signal, succeeds, write, write_csv
from loading import for_training

import tsedge
from tsedge.read_options import ReadOptions

VERBS = pytest.mark.parametrize("verb", ["predict", "stream"])


def stamped(path, stamps, values, name="timestamp"):
    rows = "".join(f"{stamp},{x},{y},{z}\n" for stamp, (x, y, z) in zip(stamps, values, strict=True))
    return write(path, f"{name},x,y,z\n{rows}")


def decide(*arguments):
    return json_lines(succeeds(*arguments).stdout)


def labels(*arguments):
    return {one["label"] for one in decide(*arguments)}


def answers(*arguments):
    return [(one["index"], one["probabilities"]) for one in decide(*arguments)]


@VERBS
@pytest.mark.parametrize(
    ("rate", "step", "option"),
    [
        (1000, 1, "--time-unit ms"),
        (1000, 1000, "--time-unit us"),
        (100, 10, "--time-unit ms"),
        (50, 655.36, "--rate 50"),
    ],
)
def test_nothing_is_resampled_on_a_guessed_unit(verb, rate, step, option, model_file, tmp_path):
    stamps = np.rint(np.arange(2 * rate) * step).astype(int)
    path = stamped(tmp_path / "a.csv", stamps, signal("fast", 2 * rate, rate=rate))
    assert option in fails(verb, model_file, path)
    assert labels(verb, model_file, path, *option.split()) == {"fast"}


@VERBS
@pytest.mark.parametrize(
    ("rate", "stamp"),
    [
        (50, lambda at: 20 * at),
        (50, lambda at: 1_000_000_000 + 20_000 * at),  # an uptime, not a date
        (200, lambda at: at / 200),
        (200, lambda at: 1_700_000_000_000 + 5 * at),
        (50, lambda at: f"{(59 + int(at >= 100)) % 60:02}:{(58 + at // 5 / 10) % 60:04.1f}"),  # a spreadsheet's mm:ss.0
        (50, lambda at: f"{'23:59' if at < 100 else '00:00'}:{(58 + at / 50) % 60:05.2f}"),
    ],
)
def test_a_unit_that_the_data_bears_out_needs_no_option(verb, rate, stamp, model_file, tmp_path):
    path = stamped(tmp_path / "a.csv", map(stamp, range(4 * rate)), signal("fast", 4 * rate, rate=rate))
    assert [one["label"] for one in decide(verb, model_file, path)] == ["fast"] * 43


def test_minutes_and_seconds_are_not_taken_for_hours_and_minutes(model_file, tmp_path):
    path = stamped(tmp_path / "a.csv", (f"10:{at // 50:02}" for at in range(600)), signal("fast", 600))
    assert "--time-format '%M:%S'" in fails("predict", model_file, path)
    assert labels("predict", model_file, path, "--time-format", "%M:%S") == {"fast"}


def train_on(folder, stamps, **options):
    for label in ("slow", "fast"):
        stamped(folder / "data" / label / "a.csv", stamps, signal(label, len(stamps)))
    return tsedge.train(folder / "data", folder / "run", window=32, settings={"kernels": 24}, **options).path


def test_the_card_remembers_a_counter(tmp_path):
    run = train_on(tmp_path, range(200), rate=50)
    assert labels("predict", run, tmp_path / "data/fast/a.csv") == {"fast"}


def test_the_unit_of_training_holds_only_near_the_models_rate(tmp_path):
    run = train_on(tmp_path, range(0, 4000, 20), time_unit="ms")
    faster = signal("fast", 800, rate=200)
    assert labels("predict", run, stamped(tmp_path / "a.csv", range(0, 4000, 5), faster)) == {"fast"}
    assert "--time-unit us" in fails("predict", run, stamped(tmp_path / "a.csv", range(0, 4_000_000, 5000), faster))


def test_training_joins_no_recordings_on_different_guesses(tmp_path):
    stamped(tmp_path / "slow/a.csv", range(0, 200_000, 20), signal("slow", 10_000))
    stamped(tmp_path / "fast/a.csv", range(0, 100_000, 1000), signal("fast", 100))
    assert "names no unit" in fails("inspect", tmp_path)
    assert "--time none" in fails("inspect", tmp_path / "slow", "--rate", 25)


@pytest.mark.parametrize(
    ("stamps", "units"),
    [
        (np.arange(3000) / 12, ["s", "ms"]),
        (5_000_000 + np.rint(np.arange(3000) * 1000 / 12).astype(int), ["ms", "us"]),
    ],
)
def test_a_doubtful_unit_is_stated_and_gives_no_window_in_seconds(stamps, units, tmp_path):
    path = stamped(tmp_path / "a.csv", stamps.round(6), signal("slow", 3000))
    assert f"12 Hz, guessing that column 'timestamp' is in {units[0]}" in succeeds("inspect", path).stdout
    assert re.findall(r"--time-unit (\w+)", fails("inspect", path, "--window", "0.1s")) == units
    found = json.loads(succeeds("inspect", path, "--window", "0.1s", "--time-unit", units[1], "--json").stdout)
    assert (found["rate"], found["window"]) == (12_000, 1200)


def test_an_ordinary_unit_gives_a_window_in_seconds(tmp_path):
    path = stamped(tmp_path / "a.csv", range(0, 200_000, 20), signal("slow", 10_000))
    assert json.loads(succeeds("inspect", path, "--window", "2s", "--json").stdout)["window"] == 100


@pytest.mark.parametrize(
    ("rate", "digits"), [(48_000, 5), (44_100, 5), (16_000, 5), (900, 3), (700, 3), (400, 3), (3000, 3)]
)
def test_rounded_stamps_give_the_true_rate_and_no_holes(rate, digits, tmp_path):
    path = stamped(tmp_path / "a.csv", (np.arange(6000) / rate).round(digits), signal("slow", 6000), "time_s")
    corpus = for_training(path, ReadOptions(), labelled=False).corpus
    assert corpus.inputs.rate == pytest.approx(rate, rel=1e-3)
    assert (len(corpus.samples), corpus.gaps, corpus.filled) == (6000, 0, 0)


@VERBS
def test_a_rate_that_one_side_lacks_is_stated_as_an_assumption(verb, model_file, tmp_path):
    untimed = write_csv(tmp_path / "a.csv", signal("slow", 100), rate=0, header="x,y,z")
    assert "assumed to be at the model's 50 Hz" in succeeds(verb, model_file, untimed).stderr
    assert "assumed" not in succeeds(verb, model_file, untimed, "--rate", 50).stderr


def test_a_model_without_a_rate_says_so_of_data_with_one(tmp_path):
    model = tsedge.export(train_on(tmp_path, range(200))).path
    timed = stamped(tmp_path / "a.csv", np.arange(200) / 104, signal("slow", 200), "time")
    for verb in ("predict", "stream"):
        assert re.search("warning: .*104 Hz, and the model does not know its rate", succeeds(verb, model, timed).stderr)


@VERBS
@pytest.mark.parametrize("second", [25, 35, 100])
def test_a_change_of_rate_is_followed(verb, second, model_file, tmp_path):
    seconds = np.r_[np.arange(300) / 50, 6 + np.arange(6 * second) / second].round(4)
    values = np.r_[signal("slow", 300), signal("fast", 6 * second, rate=second)]
    found = decide(verb, model_file, stamped(tmp_path / "a.csv", seconds, values, "time_s"))
    assert {one["label"] for one in found if one["time"] < 6} == {"slow"}
    later = [one for one in found if one["time"] > 8.5]
    assert {one["label"] for one in later} == {"fast"}
    assert np.diff([one["time"] for one in later]).mean() == pytest.approx(4 / 50, rel=0.02)


@VERBS
def test_a_backlog_that_is_stamped_on_arrival_costs_nothing(verb, model_file, tmp_path):
    values, seconds = signal("fast", 700), np.arange(700) / 50
    arrival = 1.7e9 + np.maximum(seconds, 3.96 + np.arange(700) * 2e-4)
    wanted = answers(verb, model_file, stamped(tmp_path / "a.csv", seconds, values))
    assert answers(verb, model_file, stamped(tmp_path / "a.csv", arrival.round(4), values)) == wanted
    assert for_training(tmp_path / "a.csv", ReadOptions(), labelled=False).corpus.inputs.rate == 50


@VERBS
@pytest.mark.parametrize("size", [1, 5, 25, 50])
def test_swapped_and_repeated_messages_change_nothing(verb, size, model_file, tmp_path, random):
    header, *lines = csv_text(signal("slow", 3000)).splitlines(keepends=True)
    wanted = answers(verb, model_file, write(tmp_path / "a.csv", header + "".join(lines)))
    messages = ["".join(lines[at : at + size]) for at in range(0, 3000, size)]
    for at in sorted(random.choice(np.arange(4, len(messages) - 4, 4), len(messages) // 20, replace=False))[::-1]:
        first, second = messages[at : at + 2]
        messages[at : at + 2] = [[second, first], [first, first, second], [first, second, first]][random.integers(3)]
    assert answers(verb, model_file, write(tmp_path / "a.csv", header + "".join(messages))) == wanted


def test_labels_follow_their_rows_when_those_are_sorted(tmp_path):
    rows = [f"{at / 50},{at}.5,{'ab'[at // 100]}\n" for at in range(200)]
    rows[99:101] = rows[100], rows[99]
    rows[50:50] = rows[47:50]
    corpus = for_training(write(tmp_path / "a.csv", "time_s,x,label\n" + "".join(rows)), ReadOptions()).corpus
    assert corpus.samples[:, 0].tolist() == [at + 0.5 for at in range(200)]
    assert (corpus.run_starts.tolist(), corpus.gaps, corpus.repeats) == ([0, 100], 0, 3)


def test_one_stamp_that_steps_back_is_no_gap(tmp_path):
    stamps = 20 * np.arange(300)
    stamps[290] -= 60
    corpus = for_training(
        stamped(tmp_path / "a.csv", stamps, signal("slow", 300)), ReadOptions(), labelled=False
    ).corpus
    assert (len(corpus.samples), corpus.gaps, corpus.filled) == (300, 0, 0)


def test_one_short_piece_does_not_set_the_window(tmp_path):
    for seed, name in enumerate(["a/1", "a/2", "b/1", "b/2"]):
        seconds = np.arange(200) / 50 + 9 * (np.arange(200) >= 187)
        stamped(tmp_path / f"{name}.csv", seconds, signal("slow", 200, seed))
    write_csv(tmp_path / "b/3.csv", signal("fast", 20))
    assert for_training(tmp_path, ReadOptions()).window == 187


def test_times_in_python_may_be_dates_and_must_fit(model_file):
    model, values = tsedge.load(model_file), signal("fast", 400, rate=100)
    dates = np.datetime64("2024-03-01") + np.arange(400) * np.timedelta64(10, "ms")
    assert {one.label for one in model.stream().push(values, dates)} == {"fast"}
    for times in (dates[1:], np.full(400, np.nan), ["a"] * 400):
        with pytest.raises(tsedge.TsedgeError, match="400 finite numbers"):
            model.stream().push(values, times)


def test_many_swapped_rows_leave_the_rate_as_it_is(tmp_path):
    order = np.arange(600).reshape(-1, 4)[:, [0, 2, 1, 3]].ravel()
    corpus = for_training(
        stamped(tmp_path / "a.csv", 20 * order, signal("slow", 600)[order]), ReadOptions(), labelled=False
    ).corpus
    assert corpus.inputs.rate == 50
    np.testing.assert_array_equal(corpus.samples, signal("slow", 600))


@pytest.mark.parametrize("form", ["seconds", "dates", "zone", "text", "index"])
def test_a_data_frame_goes_by_its_timestamps_as_its_file_does(form, model_file, tmp_path):
    seconds = np.r_[np.arange(200), 300 + np.arange(200)] / 100
    frame = pandas.DataFrame(signal("fast", 400, rate=100), columns=list("xyz"))
    moments = pandas.Timestamp("2024-03-01") + pandas.to_timedelta(seconds, "s")
    times = {"seconds": seconds, "zone": moments.tz_localize("UTC"), "text": moments.strftime("%Y-%m-%d %H:%M:%S.%f")}
    frame = frame.set_index(moments) if form == "index" else frame.assign(time=times.get(form, moments))
    frame.to_csv(tmp_path / "a.csv", index=form == "index")
    stream = tsedge.load(model_file).stream()
    found = [one for start in range(0, 400, 7) for one in stream.push(frame.iloc[start : start + 7])] + stream.gap()
    wanted = decide("predict", model_file, tmp_path / "a.csv")
    assert [(one.index, one.label) for one in found] == [(one["index"], "fast") for one in wanted]


def test_a_data_frame_is_not_resampled_on_a_guess(model_file):
    frame = pandas.DataFrame(signal("fast", 600), columns=list("xyz")).assign(timestamp=np.arange(600))
    with pytest.raises(tsedge.TsedgeError, match="as in time_ms"):
        tsedge.load(model_file).stream().push(frame)
