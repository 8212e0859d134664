"""Writes small data sets, and loads them."""

import numpy as np
from helpers import csv_text, signal, write, write_csv
from loading import assemble, for_training
from pasting import inspected

from tsedge.data.lengths import Lengths
from tsedge.data.recordings import Recording, Runs, Times
from tsedge.data.stages import load_for_training
from tsedge.data.summary import summarise
from tsedge.read_options import Inputs, ReadOptions

VALUES = signal("slow", 400)
LINES = csv_text(VALUES, rate=0, header="").splitlines()
XYZ = Inputs(("x", "y", "z"))
LABELS = np.repeat(list("abab"), 30)


def table(header, rows):
    return "".join(f"{line}\n" for line in ([header] if header else []) + list(rows))


def labelled_text(labels, extra="", header="time_s,x,y,z,state"):
    rows = csv_text(signal("slow", len(labels)), header="").splitlines()
    return (
        header
        + "\n"
        + "".join(
            f"{row},{label}{extra and f',{extra(at)}'}\n"
            for at, (row, label) in enumerate(zip(rows, labels, strict=True))
        )
    )


def files(root, *names, length=80):
    for seed, name in enumerate(names):
        write_csv(root / name, signal("slow", length, seed))
    return root


def plain_files(folder, *names):
    for at, name in enumerate(names):
        write(folder / name, csv_text(VALUES + at, rate=0))
    return folder


def with_column(path, name, column, seed=0):
    lines = csv_text(signal("slow", len(column), seed), header="").splitlines()
    return write(path, f"time_s,x,y,z,{name}\n" + "".join(f"{a},{b}\n" for a, b in zip(lines, column, strict=True)))


def with_columns(path, seed=0, **columns):
    rows = zip(csv_text(signal("slow", 120, seed), header="").splitlines(), *columns.values(), strict=True)
    return write(path, f"t,x,y,z,{','.join(columns)}\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))


def random_corpus(random):
    """Each sample's value is its own number, with a leap wherever no window may pass."""
    recordings, number, grouped = [], 0, random.integers(2)
    for at in range(random.integers(1, 7)):
        length = int(random.integers(150, 900))
        leaps = np.zeros(length)
        leaps[random.integers(1, length, random.integers(3))] = random.choice([50, -50])
        values = number + np.arange(length) + 1000 * np.cumsum(leaps != 0)
        number = values[-1] + 1000
        starts = np.unique(np.r_[0, random.integers(1, length, random.integers(2) * 6)])
        labels = Runs(
            tuple(starts.tolist()), tuple(random.choice(["a", "b", "c", ""], len(starts), p=[0.4, 0.3, 0.2, 0.1]))
        )
        times = Times(np.arange(length) + leaps.cumsum(), 0.01)
        recordings.append(
            Recording(str(at), values[:, None].astype(np.float32), (), labels, str(at // 2) if grouped else None, times)
        )
    truth = {
        value: name
        for one in recordings
        for value, name in zip(
            one.values[:, 0], np.repeat(one.labels.names, np.diff([*one.labels.starts, len(one.values)])), strict=True
        )
    }
    return assemble(recordings, ReadOptions()), truth


def load(data, test=None, **options):
    """The training and the test data, for a window of 16."""
    loaded = load_for_training(data, ReadOptions(**options), Lengths(window=16), test=test)
    return loaded.dataset, loaded.test


def summary(path, window=10, **reading):
    return summarise(for_training(path, ReadOptions(**reading), window, stride=window))


def classes(*arguments):
    return list(inspected(*arguments)["windows"])


def names(corpus):
    return sorted({corpus.origins[at].name for at in corpus.recording_at(corpus.spans[:, 0])})


def samples_by_class(corpus):
    lengths = np.diff(corpus.run_starts, append=len(corpus.samples))
    return {name: int(lengths[corpus.run_targets == at].sum()) for at, name in enumerate(corpus.labels)}
