"""edge-rocket beside aeon's MultiRocket-Hydra and MiniRocket: accuracy, calibration, fit time and scaling."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from common import archive_arrays, archive_set, arguments, published, remembered, table

import tsedge
from tsedge.tasks.classification.metrics import calibration_error

SEEDS = (0, 1, 2)
THREADS = torch.get_num_threads()  # OMP_NUM_THREADS sets it


def suite_sets(data):
    return {
        archive: {name: row for name, row in published(data, f"accuracy_{archive}").items() if row["in_suite"] == "1"}
        for archive in ("ucr", "uea")
    }


def make(name, seed, **settings):
    if name == "edge-rocket":
        return tsedge.TsedgeClassifier(seed=seed, settings=settings)
    from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketHydraClassifier

    kind = {"MultiRocket-Hydra": MultiRocketHydraClassifier, "MiniRocket": MiniRocketClassifier}[name]
    return kind(random_state=seed, n_jobs=THREADS)


_warm = set()


def result(data, name, model, seed, **settings):
    def measure():
        (x, y), (test_x, test_y) = archive_arrays(data, name)
        if (model, x.shape[1] > 1) not in _warm:  # imports, and the peers' compilation
            _warm.add((model, x.shape[1] > 1))
            make(model, 0).fit(x[:8], np.arange(8) % 2).predict(x[:2])
        torch.set_num_threads(THREADS)  # numba and aeon change it
        start = time.perf_counter()
        fitted = make(model, seed, **settings).fit(x, y)
        middle = time.perf_counter()
        probabilities = fitted.predict_proba(test_x)
        return {
            "accuracy": float(np.mean(probabilities.argmax(axis=1) == test_y)),
            "calibration": calibration_error(probabilities, test_y),
            "fit": middle - start,
            "predict": time.perf_counter() - middle,
        }

    return remembered("-".join(map(str, [model, name, seed, *settings.values()])), measure)


def mean(data, name, model, figure):
    return float(np.mean([result(data, name, model, seed)[figure] for seed in SEEDS]))


def accuracy(data):
    """Ours alone."""
    for archive, sets in suite_sets(data).items():
        rows = [
            [
                name,
                *(mean(data, name, "edge-rocket", figure) for figure in ("accuracy", "calibration")),
                float(row["HC2"]),
            ]
            for name, row in sets.items()
        ]
        table([archive.upper(), "edge-rocket", "its calibration error", "HIVE-COTE 2, published"], rows, mean=True)


def peers(data):
    """Seed 0, one set after the other, so that a busy spell hits all three."""
    models, (ucr, uea), rows = ["edge-rocket", "MultiRocket-Hydra", "MiniRocket"], suite_sets(data).values(), []
    found = {(name, model): result(data, name, model, 0) for name in ucr | uea for model in models}
    for model in models:
        scores = [f"{np.mean([found[name, model]['accuracy'] for name in sets]):.4f}" for sets in (ucr, uea)]
        times = [round(sum(found[name, model][figure] for name in ucr | uea)) for figure in ("fit", "predict")]
        rows.append([model, *scores, *times])
    table(["Seed 0", "30 UCR", "8 UEA", "fit, s", "predict, s"], rows)


def size(data):
    x, rows = np.random.default_rng(0).normal(size=(60, 6, 512)), []
    for kernels in (160, 480, 1920, 7680):
        scores = [
            np.mean([result(data, name, "edge-rocket", 0, kernels=kernels)["accuracy"] for name in sets])
            for sets in suite_sets(data).values()
        ]
        with tempfile.TemporaryDirectory() as scratch:
            step = (
                make("edge-rocket", 0, kernels=kernels)
                .fit(x, np.arange(60) % 6)
                .export(Path(scratch) / "model.onnx", hop=8)
                .step
            )
        rows.append([kernels, *map(float, scores), round(len(step.content) / 1000), round(step.decision_us)])
    table(["kernels", "30 UCR", "8 UEA", "step file, kB", "µs at 512 / 8"], rows)


TSEDGE_THEN_PEAK = """
import atexit
from tsedge.cli.main import main
from tsedge.runtime.bench import peak_memory_mb
atexit.register(lambda: print(round(peak_memory_mb())))
main()
"""


def scaling(data):
    """Whole processes."""
    rows, tests = [], {}
    with tempfile.TemporaryDirectory() as scratch:
        sources = {"BasicMotions": archive_set(data, "BasicMotions") / "BasicMotions_TRAIN.ts"}
        for count in (10_000, 100_000):
            sources[f"{count:,} windows of 6×128"] = path = Path(scratch) / f"{count}.npz"
            y = np.arange(count + 600) % 6
            x = np.random.default_rng(0).standard_normal((len(y), 6, 128), np.float32)
            x[:, 0] += 0.3 * np.sin(np.arange(128) * (0.2 + 0.1 * y[:, None]))
            np.savez(path, X=x[:-600], y=y[:-600])
            np.savez(tests.setdefault(path, path.with_suffix(".test.npz")), X=x[-600:], y=y[-600:])
        for name, source in sources.items():
            start, test = time.perf_counter(), ["--test", tests[source]] if source in tests else []
            printed = subprocess.check_output(
                [sys.executable, "-c", TSEDGE_THEN_PEAK, "train", source, *test, "-o", f"{scratch}/run", "--force"],
                stderr=subprocess.DEVNULL,
            )
            seconds, memory = time.perf_counter() - start, int(printed.split()[-1])
            record = tsedge.load_run(f"{scratch}/run").record
            rows.append([name, f"{seconds:.1f}", memory, (record.test or record.validation).accuracy])
    table(["`tsedge train`", "seconds", "peak MB", "held-out accuracy"], rows)


if __name__ == "__main__":
    options, parts = arguments(__doc__, {part.__name__: part for part in (peers, accuracy, size, scaling)})
    for part in parts:
        part(options.data)
