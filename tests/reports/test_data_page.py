"""What the page of `inspect --report` shows, read from its sections before they are drawn."""

import numpy as np
import pytest
from helpers import signal, succeeds, write, write_csv
from plots import drawn

from tsedge.plugin.sections import Cell, Facts, Gallery, Legend, Note, Table
from tsedge.reports.data_page import page
from tsedge.reports.data_page.plotting import outline
from tsedge.reports.data_page.spectra import power_density


@pytest.fixture
def sections_of(monkeypatch, tmp_path):
    def inspect(*arguments):
        by_title = {}

        def render_page(title, heading, sections):
            by_title.update((section.title, section) for section in sections)
            return b""

        monkeypatch.setattr(page, "render_page", render_page)
        succeeds("inspect", *arguments, "--report", tmp_path / "page.html")
        return by_title

    return inspect


def blocks(section, kind):
    return [block for block in section.blocks if isinstance(block, kind)]


def notes(section):
    return " ".join(note.text for note in blocks(section, Note))


def rows(section):
    (table,) = blocks(section, Table)
    return [[cell.text if isinstance(cell, Cell) else cell for cell in row] for row in table.rows]


def plots(section):
    (gallery,) = blocks(section, Gallery)
    return gallery.plots


def peak(line):
    return line.get_xdata()[np.argmax(line.get_ydata())]


def test_balance_counts_the_windows_of_each_class_and_group(sections_of, tmp_path):
    for label, group, length in [("slow", "a", 500), ("slow", "b", 1000), ("fast", "b", 100)]:
        write_csv(tmp_path / "data" / label / f"{group}.csv", signal(label, length, seed=length))
    found = sections_of(tmp_path / "data", "--pattern", "{label}/{group}.csv", "--window", 50, "--stride", 50)
    assert rows(found["Balance of classes"]) == [
        ["fast", "2", "6.2%", "2 s", "1"],
        ["slow", "30", "93.8%", "30 s", "2"],
    ]
    assert "slow has 15 times as many windows as class fast" in notes(found["Balance of classes"])
    assert rows(found["Balance across groups"]) == [["a", "0", "10", "10"], ["b", "2", "20", "22"]]
    assert notes(found["Balance across groups"]).endswith(": fast.")


def test_signals_are_in_seconds_and_on_one_scale(sections_of, recordings):
    fast, _, still = map(drawn, plots(sections_of(recordings, "--window", 101)["Signals by class"]))
    assert (fast.get_xlabel(), fast.get_xlim()) == ("s", pytest.approx((0, 2)))
    assert [text.get_text() for text in fast.texts] == ["x", "y", "z"]
    assert fast.get_yticks().tolist() == still.get_yticks().tolist()
    assert np.ptp(fast.lines[0].get_ydata()) > 3 * np.ptp(still.lines[0].get_ydata())

    # Read against its ticks, the lane of y swings around that channel's 5.
    ticks = [float(label.get_text()) for label in fast.get_yticklabels()[2:4]]
    slope, offset = np.polyfit(fast.get_yticks()[2:4], ticks, 1)
    values = slope * fast.lines[4].get_ydata() + offset
    assert (values.mean(), values.std()) == pytest.approx((5, 0.71), abs=0.1)


def test_spectra_peak_at_each_class_s_frequency(sections_of, recordings):
    spectra = sections_of(recordings, "--window", 100)["Spectra by class"]
    axes = drawn(plots(spectra)[0])
    assert blocks(spectra, Legend)[0].names == ["fast", "slow", "still"]
    assert (axes.get_xlabel(), peak(axes.lines[0]), peak(axes.lines[1])) == ("Hz", pytest.approx(7), pytest.approx(2))


def test_the_density_sums_to_the_variance(random):
    windows = random.normal(1000, 3, (400, 1, 128))
    assert power_density(windows, rate=200).sum() * 200 / 128 == pytest.approx(9, rel=0.03)


def test_an_outline_keeps_single_peaks(random):
    values = random.normal(size=10_000)
    values[[17, 9_999]] = 50, -60
    positions, kept = outline(values, 100)
    assert len(kept) == 100 and (np.diff(positions) >= 0).all()
    assert (positions[kept.argmax()], positions[kept.argmin()]) == (17, 9_999)


def test_khz_data_without_labels_is_shown_by_recording(sections_of, tmp_path, random):
    tone = np.sin(2 * np.pi * 3000 * np.arange(20_000) / 48_000) + random.normal(0, 0.1, 20_000)
    np.savetxt(tmp_path / "tone.csv", tone, fmt="%.3f", header="mic", comments="")
    found = sections_of(tmp_path / "tone.csv", "--rate", 48_000, "--window", 4096)
    assert "Balance of classes" not in found
    assert drawn(plots(found["Signals by recording"])[0]).get_xlabel() == "ms"
    spectrum = drawn(plots(found["Spectra by recording"])[0])
    assert (spectrum.get_xscale(), peak(spectrum.lines[0])) == ("log", pytest.approx(3000, rel=0.03))


def test_many_whole_series_without_a_rate_are_cut_down_and_say_so(sections_of, tmp_path, random):
    labels = np.repeat(list("abcdefghijkl"), np.arange(1, 13))
    np.savez(tmp_path / "series.npz", X=random.normal(size=(len(labels), 14, 20)), y=labels)
    found = sections_of(tmp_path / "series.npz")
    assert "Gaps and recordings" not in found
    assert [len(rows(found[title])) for title in ("Balance of classes", "Channels")] == [12, 14]
    assert [plot.caption[0].text for plot in plots(found["Signals by class"])] == list("abcdehijkl")
    assert "Left out: f, g." in notes(found["Signals by class"])
    assert "12 of 14 channels" in notes(found["Signals by class"])
    assert drawn(plots(found["Signals by class"])[0]).get_xlabel() == "samples"
    assert drawn(plots(found["Spectra by class"])[0]).get_xlabel() == "cycles per sample"


def test_constant_dead_and_clipped_channels_are_named(sections_of, tmp_path, random):
    for label in ("a", "b"):
        values = random.normal(size=(400, 4)) * [1, 0, label == "a", 1] + [100, 1.5, 0, 0]
        values[:, 3] = values[:, 3].clip(-1, 1)
        write_csv(tmp_path / "data" / label / "take.csv", values, header="time_s,sound,flat,dead,clipped")
    found = sections_of(tmp_path / "data", "--channels", "sound,flat,dead,clipped")
    sound, flat, dead, clipped = rows(found["Channels"])
    assert (float(sound[2]), float(sound[4]), sound[5]) == (pytest.approx(100, abs=0.1), pytest.approx(1, abs=0.1), "")
    assert flat == ["flat", "1.5", "1.5", "1.5", "0", "constant"]
    assert dead[5] == "constant in b/take.csv"
    assert clipped[5].startswith("may be clipped: 3")
    assert [plot.caption.text for plot in plots(found["Spectra by class"])] == ["sound", "dead", "clipped"]


def test_data_in_which_nothing_varies_gets_no_plots(sections_of, tmp_path):
    found = sections_of(write_csv(tmp_path / "flat.csv", np.full((200, 3), 0.5)), "--channels", "x,y,z")
    assert notes(found["Signals and spectra"]) == "No channel varies."


def test_gaps_and_ignored_samples_are_placed_and_counted(sections_of, tmp_path, random):
    lines = ["time_s,x,label"]
    for at in [*range(100), *range(150, 300), *range(302, 450)]:
        label = "a" if at < 250 else "b" if at < 400 else "off"
        lines.append(f"{at / 50:.2f},{random.normal() + 1000 * (label == 'off'):.3f},{label}")
    found = sections_of(write(tmp_path / "a.csv", "\n".join(lines) + "\n"), "--ignore-label", "off", "--window", 25)
    facts = dict(blocks(found["Gaps and recordings"], Facts)[0].facts)
    assert facts["gaps of over 4 samples"] == "1, in 1 recording"
    assert facts["missing samples filled"] == "2"
    assert facts["unlabelled, ignored or copies"] == "1 s, 12.5% of the data"
    assert float(rows(found["Channels"])[0][3]) < 10

    axes = drawn(plots(found["Gaps and recordings"])[0])
    assert set(axes.lines[1].get_xdata()) == {2.0}
    opacity_of_band = axes.images[0].get_array()[0, :, 3]
    assert opacity_of_band[0] == 1 and np.mean(opacity_of_band == 0) == pytest.approx(0.125, abs=0.005)
