"""Raw binary samples and WAV files as a stream's input."""

import io
import struct

import numpy as np
import pytest
import soundfile
from helpers import csv_text, fails, json_lines, signal, succeeds, write

import tsedge
from tsedge.live.pcm import BYTES_PER_VALUE, PcmFormat
from tsedge.live.pcm_table import PcmTable
from tsedge.live.service import Service
from tsedge.read_options import ReadOptions
from tsedge.runtime.source import Chunk, Outage, Source
from tsedge.tables.rows import Rows

SUBTYPES = {
    "u8": "PCM_U8",
    "s16le": "PCM_16",
    "s24le": "PCM_24",
    "s32le": "PCM_32",
    "f32le": "FLOAT",
    "f64le": "DOUBLE",
}


def encoded(values, encoding="f32le", container="WAV", rate=50):
    file = io.BytesIO()
    soundfile.write(file, values, rate, SUBTYPES.get(encoding, encoding), format=container)
    return file.getvalue()


def decoded(data, random, raw=None):
    """The samples of bytes that are cut anywhere."""
    table = PcmTable("input", ReadOptions(), None, raw)
    items = []
    while data:
        size = random.choice([1, 2, 5, 300])
        items += table.push(data[:size])
        data = data[size:]
    items += table.push(b"", final=True)
    return np.concatenate([item.values for item in items if isinstance(item, Rows)])


def answers(result):
    return [(line["index"], line["label"]) for line in json_lines(result.stdout)]


@pytest.mark.parametrize("container", ["RAW", "WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("encoding", SUBTYPES)
def test_the_samples_are_those_that_soundfile_reads(encoding, container, random):
    values = np.vstack([[-1, 0, 1], random.uniform(-1, 1, (200, 3))])
    wanted, _ = soundfile.read(io.BytesIO(encoded(values, encoding)), dtype="float32")
    raw = PcmFormat(encoding, 3) if container == "RAW" else None
    assert np.array_equal(decoded(encoded(values, encoding, container), random, raw), wanted)


@pytest.mark.parametrize("size", [0, 0x7FFF_F000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF])
def test_an_open_ended_header_is_never_taken_for_samples(size, random):
    values = signal("slow", 20)
    header = encoded(values[:0])[:-4] + struct.pack("<I", size)
    cut_short = header + values.tobytes()[:-5]
    found = decoded(cut_short + header + values.tobytes(), random, raw=PcmFormat("s16le", 1))
    assert np.array_equal(found, np.vstack([values[:-1], values]))


def test_tags_around_the_samples_are_passed_over(random):
    values = signal("slow", 20)
    tags = b"LIST" + struct.pack("<I", 27) + bytes(range(28))
    data = encoded(values)
    assert np.array_equal(decoded(data[:12] + tags + data[12:] + tags + data, random), np.vstack([values, values]))


def test_samples_that_look_like_the_start_of_a_header_are_kept(random):
    data = b"RIFFRRRIFF12"
    assert np.array_equal(decoded(data, random, PcmFormat("s16le", 1))[:, 0] * 2**15, np.frombuffer(data, "<i2"))


def test_raw_samples_and_a_wav_file_are_resampled_alike(model_file, tmp_path):
    values = signal("fast", 200, rate=100)
    wanted = [(one.index, one.label) for one in tsedge.load(model_file).stream(rate=100).push(values)]
    raw = answers(succeeds("stream", model_file, "--pcm", "f32le", "--rate", 100, input=values.tobytes()))
    assert raw[: len(wanted)] == wanted and {label for _, label in raw} == {"fast"}

    path = write(tmp_path / "a.wav", encoded(values, rate=100))
    assert answers(succeeds("stream", model_file, path)) == raw
    overruled = succeeds("stream", model_file, "--pcm", "s16le", "--rate", 50, input=path.read_bytes())
    assert answers(overruled) == raw and "overrules" in overruled.stderr


def test_channels_of_a_wav_file_are_chosen_by_number(model_file):
    values = signal("slow", 32)
    data = encoded(np.hstack([values[:, :1], values]))
    assert "has 4 channels, but the model takes 3" in fails("stream", model_file, input=data)
    assert answers(succeeds("stream", model_file, "--channels", "2-4", input=data)) == [(32, "slow")]


def test_an_outage_drops_the_sample_that_it_cuts(model_file):
    class Script(Source):
        def expect_binary(self, find_start):
            pass

        def read(self):
            yield Chunk(signal("slow", 34).tobytes()[:-5])
            yield Outage("dropped")
            yield Chunk(signal("fast", 32).tobytes())

    found = []
    Service(tsedge.load(model_file), Script("script"), lambda _, new, __: found.extend(new), pcm="f32le").run()
    assert [(one.index, one.label) for one in found] == [(32, "slow"), (65, "fast")]


def test_a_source_of_lines_refuses_binary_samples(model_file):
    with pytest.raises(tsedge.TsedgeError, match="lines of text only"):
        Service(tsedge.load(model_file), Source("udp"), print, pcm="s16le")


@pytest.mark.parametrize("size", [500, 100_000])
@pytest.mark.parametrize("loudness", [0, 3, 9000])
def test_binary_bytes_without_pcm_name_the_option(size, loudness, model_file, random):
    data = random.normal(0, loudness, size).astype("<i2").tobytes()
    assert "--pcm s16le" in fails("stream", model_file, input=data)


def test_binary_bytes_that_hold_lines_with_a_number_are_no_table(tmp_path):
    data = b"\x00\xff\x01\xfe\n7\n3\n" * 100
    assert "--pcm s16le" in fails("record", "-o", tmp_path, "--label", "hum", input=data)


def test_lines_after_binary_noise_are_read(model_file, random):
    data = random.bytes(2000) + b"\n" + csv_text(signal("slow", 32), rate=0, header="x,y,z").encode()
    assert answers(succeeds("stream", model_file, input=data)) == [(32, "slow")]


def test_a_wav_file_that_cannot_be_played_says_why(model_file):
    values = signal("slow", 40)
    data = encoded(values)
    assert "compressed" in fails("stream", model_file, input=encoded(values / 9, "ULAW"))
    assert "ends within its WAV header" in fails("stream", model_file, input=data[:30])
    assert "no samples" in fails("stream", model_file, input=encoded(values[:0]))
    assert "damaged" in fails("stream", model_file, input=data[:22] + b"\0\0" + data[24:])


@pytest.mark.parametrize("encoding", ["s16le", "s24le", "s32le", "f32le"])
def test_a_start_that_is_found_is_right(encoding, random):
    width = BYTES_PER_VALUE[encoding]
    tone = np.sin(np.arange(400) / 20) + random.normal(0, 0.01, 400)
    clear = [0.5 * tone, 0.01 * tone]
    doubtful = [0 * tone, random.uniform(-1, 1, 400), np.round((tone + 2) * 2**12) / 2**15]
    for number, values in enumerate(clear + doubtful):
        for cut in range(width):
            start = PcmFormat(encoding, 1).find_start(encoded(values, encoding, "RAW")[cut:])
            assert number >= len(clear) if start is None else (start + cut) % width == 0
