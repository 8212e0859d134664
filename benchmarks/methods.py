"""The three published methods beside their published figures: defaults, official splits, seed 0."""

import tempfile
import time
from pathlib import Path

from common import archive_set, arguments, published, remembered, table

import tsedge

SIX = ["BasicMotions", "ERing", "RacketSports", "Libras", "NATOPS", "Epilepsy"]
PAPER = dict(zip(SIX, [1.0, 0.964, 0.846, 0.916, 0.967, 0.989], strict=True))  # Disjoint-CNN's SOTA.csv
# Single runs on BasicMotions, ERing and RacketSports, from the Disjoint-CNN repository's result files.
FAMILY = {
    "disjoint-cnn": ({}, [0.225, 0.226, 0.868]),
    "disjoint-cnn ": ({"depth": 4, "head": "dense"}, [1.0, 0.964, 0.875]),
    "disjoint-fcn": ({}, [0.05, 0.222, 0.868]),
    "disjoint-resnet": ({}, [0.975, 0.393, 0.908]),
    "fcn": ({}, [0.575, 0.422, 0.888]),
    "resnet": ({}, [1.0, 0.856, 0.908]),
    "mlstm-fcn": ({}, [0.955, 0.873, 0.856]),
    "mc-cnn": ({}, [0.925, 0.911, 0.822]),
    "t-cnn": ({}, [0.625, 0.744, 0.632]),
    "s-cnn": ({}, [0.525, 0.096, 0.757]),
    "st-cnn": ({}, [0.55, 0.296, 0.842]),
}
LARGER_GRIDS = ["Beef", "CBF", "Coffee", "ECG200", "GunPoint", "Lightning7"]
# The first ten sets of the published grid table, in the order of the alphabet. Fixed before any was run.
SIAMESE = ["Adiac", "Beef", "Car", "CBF", "Coffee", "ECG200", "FaceAll", "FaceFour", "FiftyWords", "Fish"]


def result(data, name, model, exported=False, **settings):
    def measure():
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as scratch:
            folder, source = Path(scratch) / "run", archive_set(data, name)
            run = tsedge.train(source, folder if exported else None, model=model, settings=settings)
            seconds, scores = time.perf_counter() - start, run.record.test
            if exported:
                tsedge.export(folder)
                scores = tsedge.evaluate(folder / "model.onnx", source)
        # The published figures reject nothing, so `siamese` too is scored by its nearest class.
        return {"accuracy": scores.nearest_accuracy, "error": 1 - scores.nearest_accuracy, "seconds": seconds}

    return remembered("-".join([model, name, *(f"{key}={value}" for key, value in settings.items())]), measure)


def grid_sets(data, column="gmed"):
    return {
        name: row
        for name, row in published(data, "error_grid").items()
        if row[column] and (data / "ucr" / name).exists()
    }


def grid(data):
    rows = []
    for name, row in grid_sets(data).items():
        rows.append([name, f"{row['m']}×{row['n']}"])
        for metric in ("gmed", "gmdtw"):
            ours = result(data, name, "grid-1nn", True, metric=metric, m=row["m"], n=row["n"])
            rows[-1] += [ours["error"], float(row[metric])]
        rows[-1].append(result(data, name, "grid-1nn")["error"])
    table(["Error", "m×n", "GMED", "published", "GMDTW", "published", "GMED, own search"], rows, mean=True)


def cnn(data):
    sets = grid_sets(data, "cnn_28")
    rows = [[name, result(data, name, "cnn")["error"], float(row["cnn_28"])] for name, row in sets.items()]
    table(["Error", "28×28", "published"], rows, mean=True)
    rows = [[name] for name in LARGER_GRIDS]
    for row in rows:
        for size in (56, 64):
            row += [result(data, row[0], "cnn", m=size, n=size)["error"], float(sets[row[0]][f"cnn_{size}"])]
    table(["Error", "56×56", "published", "64×64", "published"], rows, mean=True)


def disjoint(data):
    results = {name: result(data, name, "disjoint-cnn") for name in SIX}
    rows = [[name, ours["accuracy"], PAPER[name], round(ours["seconds"])] for name, ours in results.items()]
    table(["Accuracy", "disjoint-cnn", "paper", "seconds"], rows, mean=True)


def family(data):
    rows = []
    for model, (settings, theirs) in FAMILY.items():
        rows.append([model + " ".join(f"{key}={value}" for key, value in settings.items())])
        for name, figure in zip(SIX, theirs, strict=False):
            rows[-1] += [result(data, name, model.strip(), **settings)["accuracy"], figure]
    table(["Accuracy", *(title for name in SIX[:3] for title in (name, "published"))], rows)


def attention(data):
    rows = [
        [name, *(result(data, name, "attention", contrastive=on)["accuracy"] for on in (True, False))] for name in SIX
    ]
    table(["Accuracy", "with the contrastive stage", "without"], rows, mean=True)


def siamese(data):
    sets = grid_sets(data)
    rows = [
        [name, *(result(data, name, model)["error"] for model in ("siamese", "grid-1nn")), float(sets[name]["gmed"])]
        for name in SIAMESE
    ]
    table(["Error", "siamese", "grid-1nn, own search", "GMED, published"], rows, mean=True)


if __name__ == "__main__":
    options, parts = arguments(
        __doc__, {part.__name__: part for part in (grid, cnn, disjoint, family, attention, siamese)}
    )
    for part in parts:
        part(options.data)
