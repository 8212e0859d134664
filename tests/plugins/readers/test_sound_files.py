"""Sound files, and the rate that a file states."""

import logging
import wave

import numpy as np
import pytest
import soundfile
from helpers import fails, write
from loading import for_training, read
from pasting import inspected

from tsedge.data.needs import ModelNeeds
from tsedge.data.recordings import Request
from tsedge.data.stages import load_for_prediction
from tsedge.read_options import Inputs, ReadOptions
from tsedge.testing.readers import check_reader
from tsedge_plugins.readers import sound


def write_tone(path, rate, seconds=0.5, hertz=200):
    path.parent.mkdir(exist_ok=True)
    tone = 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)
    soundfile.write(path, tone, rate)
    return tone


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_whole_numbers_of_any_width_span_minus_one_to_one(width, tmp_path):
    full = 1 << (8 * width - 1)
    numbers = [-full, full // 2, 0, -full // 4]
    if width == 1:
        content = bytes(number + full for number in numbers)  # such samples have no sign
    else:
        content = b"".join(number.to_bytes(width, "little", signed=True) for number in numbers)
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, width, 11025, 0, "NONE", ""))
        file.writeframes(content)
    (recording,) = sound.read(Request(tmp_path / "a.wav", ReadOptions()))
    assert recording.values.tolist() == [[-1, 0.5], [0, -0.25]]
    assert (recording.rate, recording.channels) == (11025, ())


@pytest.mark.parametrize("suffix", [".flac", ".ogg", ".aiff", ".caf", ".au", ".w64"])
def test_other_containers(suffix, tmp_path):
    path = tmp_path / f"a{suffix}"
    tone = write_tone(path, 8000)
    (recording,) = check_reader("sound", path)
    np.testing.assert_allclose(recording.values[:, 0], tone, atol=0.1 if suffix == ".ogg" else 1e-4)


def test_files_of_different_rates_are_brought_to_the_commonest_exactly(tmp_path):
    tone = write_tone(tmp_path / "low/a.wav", 11025, seconds=1)
    write_tone(tmp_path / "quick/a.wav", 22050, hertz=300)
    corpus = for_training(tmp_path, ReadOptions(), window=64).corpus
    assert corpus.inputs.rate == 11025
    np.testing.assert_allclose(corpus.samples[: len(tone), 0], tone, atol=1e-4)
    resampled = corpus.samples[len(tone) :, 0]
    expected = 0.5 * np.sin(2 * np.pi * 300 * np.arange(len(resampled)) / 11025)
    assert len(resampled) == pytest.approx(11025 / 2, abs=2)
    np.testing.assert_allclose(resampled[100:-100], expected[100:-100], atol=0.01)


def test_training_resamples_to_the_rate_option(tmp_path, caplog):
    write_tone(tmp_path / "low/a.wav", 8000)
    write_tone(tmp_path / "high/a.wav", 8000, hertz=300)
    with caplog.at_level(logging.INFO, "tsedge"):
        corpus = for_training(tmp_path, ReadOptions(rate=2000), window=64).corpus
    assert (corpus.inputs.rate, len(corpus.samples)) == (2000, 2000)
    assert "from the 8000 Hz that the file states to 2000 Hz" in caplog.text


def test_for_a_model_the_stated_rate_goes_before_the_option(tmp_path, caplog):
    write_tone(tmp_path / "a.wav", 8000)
    model = ModelNeeds(Inputs(("#1",), rate=4000), labels=("a", "b"), window=64, whole_series=False)
    assert len(load_for_prediction(tmp_path / "a.wav", ReadOptions(rate=4000), model).samples) == 2000
    assert "states a rate of 8000 Hz, which goes before --rate 4000" in caplog.text


@pytest.mark.parametrize("header", ["start,end", "start_s,end_s"])
def test_intervals_are_in_seconds_of_the_stated_rate(header, tmp_path):
    write_tone(tmp_path / "a.wav", 8000, seconds=1)
    table = write(tmp_path / "labels.csv", f"{header},label\n0,0.25,on\n0.25,1,off\n")
    (recording,) = read(tmp_path / "a.wav", ReadOptions(intervals=str(table), rate=2000))
    assert (recording.labels.starts, recording.labels.names) == ((0, 2000), ("on", "off"))


@pytest.mark.parametrize("block", [1000, 1500])
def test_a_file_of_several_blocks(block, tmp_path, monkeypatch):
    monkeypatch.setattr(sound, "_VALUES_PER_BLOCK", block)
    tone = write_tone(tmp_path / "a.wav", 8000)
    (recording,) = sound.read(Request(tmp_path / "a.wav", ReadOptions()))
    np.testing.assert_allclose(recording.values[:, 0], tone, atol=1e-4)


def test_a_length_that_was_never_filled_in(tmp_path):
    path = tmp_path / "a.wav"
    write_tone(path, 8000)
    content = path.read_bytes()
    size = content.index(b"data") + 4
    path.write_bytes(content[:size] + b"\xff\xff\xff\x7f" + content[size + 4 :])
    assert len(read(path, ReadOptions(), labelled=False)[0].values) == 4000


def test_inspect_shows_the_rate_and_names_a_file_without_sound(tmp_path):
    write_tone(tmp_path / "low/a.wav", 44100, seconds=0.1)
    write_tone(tmp_path / "high/a.wav", 44100, seconds=0.1, hertz=300)
    assert inspected(tmp_path)["rate"] == 44100
    write_tone(tmp_path / "high/b.wav", 44100, seconds=0)
    assert "b.wav is empty" in fails("inspect", tmp_path)
