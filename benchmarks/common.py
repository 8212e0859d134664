"""What the benchmarks share: the data folder, results that survive an interruption, and Markdown tables."""

import argparse
import csv
import json
import logging
import os
from pathlib import Path

import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
logging.getLogger("tsedge").setLevel(logging.ERROR)


def arguments(description, parts, data=True):
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help="the folder laid out as docs/benchmarks.md says")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    return options, [parts[name] for name in options.parts or parts]


def remembered(name, measure):
    """The result of `measure()`, kept in benchmarks/results. Delete that folder to measure afresh."""
    path = Path(__file__).parent / "results" / f"{name}.json"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def published(data, name):
    with (data / f"published_{name}.csv").open() as file:
        return {row["dataset"]: row for row in csv.DictReader(file)}


def archive_set(data, name):
    return next(folder for folder in (data / "ucr" / name, data / "uea" / name) if folder.exists())


def archive_arrays(data, name):
    """(X, y) of the official training and test parts."""
    from tsedge.data.windows import cut
    from tsedge.runs.config import Config
    from tsedge.training.api import load_data

    dataset, test = load_data(Config(str(archive_set(data, name))))
    return [(part.values(), part.targets) for part in (dataset.windows, cut(test, dataset.window, 1))]


def table(header, rows, mean=False):
    def cell(value):
        return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

    rows = [list(row) for row in rows]
    if mean:
        columns = list(zip(*rows, strict=True))[1:]
        numeric = [all(isinstance(value, float) for value in column) for column in columns]
        rows.append(["**Mean**", *(float(np.mean(c)) if ok else None for c, ok in zip(columns, numeric, strict=True))])
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)
