"""The three published methods beside their published figures: defaults, official splits, seed 0."""

import tempfile
import time
from pathlib import Path

from cache import remembered
from common import archive_set, published, run_on_data, table, with_mean

import tsedge

# Accuracies from SOTA.csv in the Disjoint-CNN repository.
DISJOINT_PAPER = {
    "BasicMotions": 1.0,
    "ERing": 0.964,
    "RacketSports": 0.846,
    "Libras": 0.916,
    "NATOPS": 0.967,
    "Epilepsy": 0.989,
}
FAMILY_SETS = ["BasicMotions", "ERing", "RacketSports"]
# A model, its settings, and the accuracy of a single run on each of FAMILY_SETS, from that repository's result files.
FAMILY = [
    ("disjoint-cnn", {}, [0.225, 0.226, 0.868]),
    ("disjoint-cnn", {"depth": 4, "head": "dense"}, [1.0, 0.964, 0.875]),
    ("disjoint-fcn", {}, [0.05, 0.222, 0.868]),
    ("disjoint-resnet", {}, [0.975, 0.393, 0.908]),
    ("fcn", {}, [0.575, 0.422, 0.888]),
    ("resnet", {}, [1.0, 0.856, 0.908]),
    ("mlstm-fcn", {}, [0.955, 0.873, 0.856]),
    ("mc-cnn", {}, [0.925, 0.911, 0.822]),
    ("t-cnn", {}, [0.625, 0.744, 0.632]),
    ("s-cnn", {}, [0.525, 0.096, 0.757]),
    ("st-cnn", {}, [0.55, 0.296, 0.842]),
]
LARGER_GRIDS = ["Beef", "CBF", "Coffee", "ECG200", "GunPoint", "Lightning7"]
# The first ten sets of the published grid table, in the order of the alphabet. Fixed before any was run.
SIAMESE = ["Adiac", "Beef", "Car", "CBF", "Coffee", "ECG200", "FaceAll", "FaceFour", "FiftyWords", "Fish"]


def spelled(settings):
    return [f"{key}={value}" for key, value in settings.items()]


def figures(scores):
    """The published figures reject nothing, so `siamese` too is scored by its nearest class."""
    return {"accuracy": scores.nearest_accuracy, "error": 1 - scores.nearest_accuracy}


def result(data, name, model, **settings):
    """The accuracy and the error on the test part, and the seconds of training."""

    def measure():
        start = time.perf_counter()
        run = tsedge.train(archive_set(data, name), model=model, settings=settings)
        return figures(run.record.test) | {"seconds": time.perf_counter() - start}

    return remembered("-".join([model, name, *spelled(settings)]), measure)


def exported_result(data, name, model, **settings):
    """The accuracy and the error of the ONNX file."""

    def measure():
        source = archive_set(data, name)
        with tempfile.TemporaryDirectory() as scratch:
            run = Path(scratch) / "run"
            tsedge.train(source, run, model=model, settings=settings)
            tsedge.export(run)
            return figures(tsedge.evaluate(run / "model.onnx", source))

    return remembered("-".join(["exported", model, name, *spelled(settings)]), measure)


def grid_sets(data, column):
    """The rows of the published grid table that have a figure in this column, and whose data is at hand."""
    rows = published(data, "error_grid")
    return {name: row for name, row in rows.items() if row[column] and (data / "ucr" / name).exists()}


def grid(data):
    rows = []
    for name, paper in grid_sets(data, "gmed").items():
        row = [name, f"{paper['m']}×{paper['n']}"]
        for metric in ("gmed", "gmdtw"):
            ours = exported_result(data, name, "grid-1nn", metric=metric, m=paper["m"], n=paper["n"])
            row += [ours["error"], float(paper[metric])]
        rows.append([*row, result(data, name, "grid-1nn")["error"]])
    table(["Error", "m×n", "GMED", "published", "GMDTW", "published", "GMED, own search"], with_mean(rows))


def cnn(data):
    papers = grid_sets(data, "cnn_28")
    rows = [[name, result(data, name, "cnn")["error"], float(paper["cnn_28"])] for name, paper in papers.items()]
    table(["Error", "28×28", "published"], with_mean(rows))

    rows = []
    for name in LARGER_GRIDS:
        row = [name]
        for size in (56, 64):
            row += [result(data, name, "cnn", m=size, n=size)["error"], float(papers[name][f"cnn_{size}"])]
        rows.append(row)
    table(["Error", "56×56", "published", "64×64", "published"], with_mean(rows))


def disjoint(data):
    rows = []
    for name, paper in DISJOINT_PAPER.items():
        ours = result(data, name, "disjoint-cnn")
        rows.append([name, ours["accuracy"], paper, round(ours["seconds"])])
    table(["Accuracy", "disjoint-cnn", "paper", "seconds"], with_mean(rows))


def family(data):
    header = ["Accuracy"]
    for name in FAMILY_SETS:
        header += [name, "published"]
    rows = []
    for model, settings, accuracies in FAMILY:
        row = [" ".join([model, *spelled(settings)])]
        for name, theirs in zip(FAMILY_SETS, accuracies, strict=True):
            row += [result(data, name, model, **settings)["accuracy"], theirs]
        rows.append(row)
    table(header, rows)


def attention(data):
    rows = []
    for name in DISJOINT_PAPER:
        with_stage = result(data, name, "attention", contrastive=True)
        without = result(data, name, "attention", contrastive=False)
        rows.append([name, with_stage["accuracy"], without["accuracy"]])
    table(["Accuracy", "with the contrastive stage", "without"], with_mean(rows))


def siamese(data):
    papers = grid_sets(data, "gmed")
    rows = []
    for name in SIAMESE:
        errors = [result(data, name, model)["error"] for model in ("siamese", "grid-1nn")]
        rows.append([name, *errors, float(papers[name]["gmed"])])
    table(["Error", "siamese", "grid-1nn, own search", "GMED, published"], with_mean(rows))


if __name__ == "__main__":
    run_on_data(__doc__, [grid, cnn, disjoint, family, attention, siamese])
