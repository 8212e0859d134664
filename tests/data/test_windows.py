"""The rate of a corpus, the lengths of its windows, and their labels."""

import numpy as np
import pytest
from helpers import signal, write, write_csv
from loading import for_training
from pasting import inspected
from small_data import LINES, labelled_text, random_corpus, summary, table

from tsedge import TsedgeError
from tsedge.data.windows import cut
from tsedge.read_options import ReadOptions


def test_recordings_at_different_rates_are_brought_to_one(tmp_path):
    for name, rate in {"a/1": 50, "a/2": 51, "b/1": 200}.items():
        write_csv(tmp_path / f"{name}.csv", signal("slow", 4 * rate, rate=rate), rate=rate)
    found = summary(tmp_path)
    assert (found.resampled, found.rate) == (1, pytest.approx(50.5, abs=0.1))
    assert found.windows == {"a": 40, "b": 20}


def test_durations_and_limits(recordings, tmp_path):
    dataset = for_training(recordings, ReadOptions(), "2s", "100ms")
    assert (dataset.window, dataset.hop, dataset.stride) == (100, 5, 25)
    assert for_training(recordings, ReadOptions(), 64, 1).stride == 16
    for window, message in {"0": "above 0", "1.5": "write 1.5s", 100_000: "limit of 65,536"}.items():
        with pytest.raises(TsedgeError, match=message):
            for_training(recordings, ReadOptions(), window)
    with pytest.raises(TsedgeError, match="1,001 classes are more than the limit"):
        summary(write(tmp_path / "a.csv", labelled_text(range(1001))), label="state")


def test_clips_in_one_file_get_a_window_that_the_class_with_short_ones_fills(tmp_path):
    clips = [("jump", 60 + 2 * at) for at in range(10)] + [("jump", 140)] + [("turn", 200 + 9 * at) for at in range(10)]
    rows = [
        f"{10_000 * clip + 10 * at},{LINES[at + clip]},{label}"
        for clip, (label, length) in enumerate(clips)
        for at in range(length)
    ]
    found = inspected(write(tmp_path / "a.csv", table("time_ms,x,y,z,label", rows)))
    assert found["window"] == 62
    assert found["windows"]["jump"] >= 10


def test_a_class_without_windows_says_why(tmp_path):
    path = write(tmp_path / "a.csv", labelled_text(["a"] * 50 + ["blip"] * 3 + ["a"] * 50))
    with pytest.raises(TsedgeError, match="'blip' gets no windows: its longest run has 3 samples"):
        for_training(path, ReadOptions(label="state"), 16).check_classes()
    with pytest.raises(TsedgeError, match="103 samples, fewer than --window 200"):
        for_training(path, ReadOptions(label="state"), 200).check_classes()


@pytest.mark.parametrize("seed", range(40))
def test_windows_are_unbroken_and_take_the_majority_label(seed):
    random = np.random.default_rng(seed)
    corpus, truth = random_corpus(random)
    window = int(random.integers(2, 60))
    windows = cut(corpus, window, int(random.integers(1, 70)))
    for values, target in zip(windows.values()[:, 0], windows.targets, strict=True):
        assert (np.diff(values) == 1).all()
        names = [truth[value] for value in values]
        assert "" not in names
        assert corpus.labels[target] == max(corpus.labels, key=names.count)
    numbers = {value for value, name in truth.items() if name}
    assert len(cut(corpus, window, 1)) == sum(all(first + at in numbers for at in range(window)) for first in numbers)
