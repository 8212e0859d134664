"""edge-rocket beside aeon's MultiRocket-Hydra and MiniRocket: accuracy, calibration, fit time and scaling."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from cache import remembered
from common import archive_arrays, archive_set, published, run_on_data, table, with_mean

import tsedge
from tsedge.tasks.classification.metrics import calibration_error

SEEDS = (0, 1, 2)
ARCHIVES = ("ucr", "uea")
THREADS = torch.get_num_threads()  # OMP_NUM_THREADS sets it
CHANNELS = 6
CLASSES = 6
TEST_WINDOWS = 600  # of the simulated data


def suite(data, archive):
    """The published rows of the sets that are benchmarked, by name."""
    rows = published(data, f"accuracy_{archive}")
    return {name: row for name, row in rows.items() if row["in_suite"] == "1"}


def classifier(model, seed, **settings):
    if model == "edge-rocket":
        return tsedge.TsedgeClassifier(seed=seed, settings=settings)
    from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketHydraClassifier

    kind = {"MultiRocket-Hydra": MultiRocketHydraClassifier, "MiniRocket": MiniRocketClassifier}[model]
    return kind(random_state=seed, n_jobs=THREADS)


_warmed_up = set()


def warm_up(model, x):
    """Imports are not timed, nor is the peers' compilation, which differs for one channel and for several."""
    multivariate = x.shape[1] > 1
    if (model, multivariate) not in _warmed_up:
        _warmed_up.add((model, multivariate))
        classifier(model, seed=0).fit(x[:8], np.arange(8) % 2).predict(x[:2])


def result(data, name, model, seed, **settings):
    def measure():
        (x, y), (test_x, test_y) = archive_arrays(data, name)
        warm_up(model, x)
        torch.set_num_threads(THREADS)  # numba and aeon change it
        start = time.perf_counter()
        fitted = classifier(model, seed, **settings).fit(x, y)
        fitted_at = time.perf_counter()
        probabilities = fitted.predict_proba(test_x)
        predicted_at = time.perf_counter()
        return {
            "accuracy": float(np.mean(probabilities.argmax(axis=1) == test_y)),
            "calibration": calibration_error(probabilities, test_y),
            "fit": fitted_at - start,
            "predict": predicted_at - fitted_at,
        }

    return remembered("-".join(map(str, [model, name, seed, *settings.values()])), measure)


def mean(results, figure):
    return float(np.mean([one[figure] for one in results]))


def accuracy(data):
    """Ours alone."""
    for archive in ARCHIVES:
        rows = []
        for name, row in suite(data, archive).items():
            results = [result(data, name, "edge-rocket", seed) for seed in SEEDS]
            rows.append([name, mean(results, "accuracy"), mean(results, "calibration"), float(row["HC2"])])
        table([archive.upper(), "edge-rocket", "its calibration error", "HIVE-COTE 2, published"], with_mean(rows))


def peers(data):
    """Seed 0, one set after the other, so that a busy spell hits all three."""
    models = ["edge-rocket", "MultiRocket-Hydra", "MiniRocket"]
    results = {model: {archive: [] for archive in ARCHIVES} for model in models}
    for archive in ARCHIVES:
        for name in suite(data, archive):
            for model in models:
                results[model][archive].append(result(data, name, model, seed=0))
    rows = []
    for model, by_archive in results.items():
        accuracies = [f"{mean(by_archive[archive], 'accuracy'):.4f}" for archive in ARCHIVES]
        both = by_archive["ucr"] + by_archive["uea"]
        times = [round(sum(one[step] for one in both)) for step in ("fit", "predict")]
        rows.append([model, *accuracies, *times])
    table(["Seed 0", "30 UCR", "8 UEA", "fit, s", "predict, s"], rows)


def size(data):
    x = np.random.default_rng(0).normal(size=(60, CHANNELS, 512))
    y = np.arange(len(x)) % CLASSES
    rows = []
    for kernels in (160, 480, 1920, 7680):
        accuracies = []
        for archive in ARCHIVES:
            results = [result(data, name, "edge-rocket", seed=0, kernels=kernels) for name in suite(data, archive)]
            accuracies.append(mean(results, "accuracy"))
        fitted = classifier("edge-rocket", seed=0, kernels=kernels).fit(x, y)
        with tempfile.TemporaryDirectory() as scratch:
            step = fitted.export(Path(scratch) / "model.onnx", hop=8).step
        rows.append([kernels, *accuracies, round(len(step.content) / 1000), round(step.decision_us)])
    table(["kernels", "30 UCR", "8 UEA", "step file, kB", "µs at 512 / 8"], rows)


TSEDGE_THEN_PEAK = """
import atexit
from tsedge.cli.main import main
from tsedge.runtime.bench import peak_memory_mb
atexit.register(lambda: print(round(peak_memory_mb())))
main()
"""


def simulate(folder, count):
    """Writes `count` noisy windows, whose class is the frequency of a weak sine. Returns the arguments for `train`."""
    y = np.arange(count + TEST_WINDOWS) % CLASSES
    x = np.random.default_rng(0).standard_normal((len(y), CHANNELS, 128), np.float32)
    radians_per_sample = 0.2 + 0.1 * y[:, None]
    x[:, 0] += 0.3 * np.sin(np.arange(128) * radians_per_sample)
    training = folder / f"{count}.npz"
    test = folder / f"{count}.test.npz"
    np.savez(training, X=x[:count], y=y[:count])
    np.savez(test, X=x[count:], y=y[count:])
    return [training, "--test", test]


def scaling(data):
    """Whole processes."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch) / "run"
        trainings = {"BasicMotions": [archive_set(data, "BasicMotions") / "BasicMotions_TRAIN.ts"]}
        for count in (10_000, 100_000):
            trainings[f"{count:,} windows of 6×128"] = simulate(Path(scratch), count)
        for name, arguments in trainings.items():
            command = [sys.executable, "-c", TSEDGE_THEN_PEAK, "train", *arguments, "-o", run, "--force"]
            start = time.perf_counter()
            printed = subprocess.check_output(command, stderr=subprocess.DEVNULL)
            taken = time.perf_counter() - start
            peak_mb = int(printed.split()[-1])
            record = tsedge.load_run(run).record
            rows.append([name, f"{taken:.1f}", peak_mb, (record.test or record.validation).accuracy])
    table(["`tsedge train`", "seconds", "peak MB", "held-out accuracy"], rows)


if __name__ == "__main__":
    run_on_data(__doc__, [peers, accuracy, size, scaling])
