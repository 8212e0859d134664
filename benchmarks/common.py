"""What the benchmarks share: their command line, the data folder, timing, and Markdown tables."""

import argparse
import csv
import logging
import os
import sys
import time
from pathlib import Path

import cache
import numpy as np

import tsedge

TSEDGE = [sys.executable, "-m", "tsedge"]

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
logging.getLogger("tsedge").setLevel(logging.ERROR)


def chosen_parts(description, parts):
    """Those of the functions `parts` that the command line names."""
    return _parse(argparse.ArgumentParser(description=description), parts).parts


def run_on_data(description, parts):
    """Call those of the functions `parts` that the command line names, each with its data folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder laid out as docs/benchmarks.md says")
    options = _parse(parser, parts)
    for part in options.parts:
        part(options.data)


def _parse(parser, parts):
    by_name = {part.__name__: part for part in parts}
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)}; all by default")
    options = parser.parse_args()
    unknown = [name for name in options.parts if name not in by_name]
    if unknown:
        parser.error(f"no such part: {', '.join(unknown)}")
    options.parts = [by_name[name] for name in options.parts or by_name]
    require_this_tree()
    cache.results_folder()  # before the code can be edited under a long benchmark
    return options


def require_this_tree():
    """Results go by the name of this tree's commit, so no other tsedge may be the one that is measured."""
    imported = Path(tsedge.__file__).resolve().parent
    if imported != cache.ROOT / "tsedge":
        sys.exit(f"tsedge is imported from {imported}, not from {cache.ROOT}; run `make bench-install` there")


def published(data, name):
    """The rows of a table of published figures, by data set."""
    with (data / f"published_{name}.csv").open() as file:
        return {row["dataset"]: row for row in csv.DictReader(file)}


def archive_set(data, name):
    univariate = data / "ucr" / name
    return univariate if univariate.exists() else data / "uea" / name


def load(source, **options):
    """The training data set and the test corpus, as `tsedge.train(source, **options)` reads them."""
    from tsedge.training.api import configure, load_data

    return load_data(configure(source, None, None, options), source)


def archive_arrays(data, name):
    """(X, y) of the official training part, and of the test part."""
    from tsedge.data.windows import cut

    dataset, test = load(archive_set(data, name))
    parts = dataset.windows, cut(test, dataset.window, 1)
    return [(part.values(), part.targets) for part in parts]


def seconds(call, *arguments, **options):
    """How long the call takes."""
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def table(header, rows):
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(_cell, row)) + " |", flush=True)


def with_mean(rows):
    """The rows, and below them the mean of each column of floats."""
    means = []
    for column in list(zip(*rows, strict=True))[1:]:
        all_floats = all(isinstance(value, float) for value in column)
        means.append(float(np.mean(column)) if all_floats else None)
    return [*rows, ["**Mean**", *means]]


def _cell(value):
    if value is None:
        return ""
    return f"{value:.3f}" if isinstance(value, float) else str(value)
