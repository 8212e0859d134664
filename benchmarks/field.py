"""Scores on real recordings, with whole subjects held out."""

import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import torch
from common import arguments, remembered, table
from sklearn.metrics import f1_score

import tsedge
from tsedge.data.split.folds import requested_folds
from tsedge.data.windows import cut
from tsedge.fitting.examples import Examples
from tsedge.fitting.sensor_check import SensorCheck
from tsedge.training.api import configure, load_data

DAPHNET = {"label": "N", "ignore_labels": ["0"], "pattern": "S{group}R{run}.txt"}
MOTIONSENSE = {"pattern": "{label}_{trial}/sub_{group}.csv"}
SUBJECTS = ["01", "02", "03", "06", "07"]
COMMANDS = {
    "st_har": [],
    "motionsense": ["--pattern", MOTIONSENSE["pattern"]],
    "daphnet": ["--label", "N", "--ignore-label", "0", "--pattern", "S{group}R{run}.txt"],
    "magic_wand": [],
    "skab": ["--label", "anomaly"],
}


def commands(data):
    rows = []
    for name, options in COMMANDS.items():
        with tempfile.TemporaryDirectory() as run:
            subprocess.run(
                [sys.executable, "-m", "tsedge", "train", data / "recordings" / name, *options, "-o", run],
                check=True,
                capture_output=True,
            )
            record = tsedge.load_run(run).record
        scores = record.validation
        rows.append(
            [
                name,
                record.split.by,
                len(record.split.held_out),
                scores.accuracy,
                scores.baseline_accuracy,
                scores.macro_f1,
                scores.baseline_macro_f1,
                round(record.seconds),
            ]
        )
    table(["Data", "split by", "folds", "accuracy", "baseline", "macro F1", "baseline", "seconds"], rows)


def motionsense(data):
    options = MOTIONSENSE | {"test_groups": [10, 11, 12, 13], "window": 128, "hop": 64}
    scores = [tsedge.train(data / "recordings/motionsense", seed=seed, **options).record.test for seed in range(3)]
    table(
        ["motionsense, seed", "accuracy", "macro F1"],
        [[seed, one.accuracy, one.macro_f1] for seed, one in enumerate(scores)],
        mean=True,
    )


def daphnet(data):
    """Both models train and are tested on the same windows: 256 samples, every 128."""

    def fold(subject):
        from aeon.classification.convolution_based import MiniRocketClassifier

        options = DAPHNET | {"test_groups": [subject], "window": 256, "hop": 128, "stride": 128}
        dataset, test = load_data(configure(data / "recordings/daphnet", None, None, options))
        x, unseen = dataset.windows.values(), cut(test, 256, 128)
        mean, deviation = x.mean(axis=(0, 2), keepdims=True), x.std(axis=(0, 2), keepdims=True)
        peer = MiniRocketClassifier(random_state=0).fit((x - mean) / deviation, dataset.windows.targets)
        ours = tsedge.train(data / "recordings/daphnet", **options).predict_proba(unseen.values()).argmax(axis=1)
        return [
            column.tolist() for column in (unseen.targets, ours, peer.predict((unseen.values() - mean) / deviation))
        ]

    truth, *guesses = np.hstack(
        [remembered(f"daphnet-{subject}", lambda subject=subject: fold(subject)) for subject in SUBJECTS]
    )
    rows = [
        [name, f1_score(truth, guess), f1_score(truth, guess, average="macro")]
        for name, guess in zip(["edge-rocket", "MiniRocket"], guesses, strict=True)
    ]
    table(["daphnet, pooled", "F1 of freezing", "macro F1"], rows)


def events(data):
    def fold(subject):
        with tempfile.TemporaryDirectory() as scratch:
            folder, source = Path(scratch), data / "recordings/daphnet"
            tsedge.export(tsedge.train(source, folder / "run", test_groups=[subject], window=128, hop=16, **DAPHNET))
            (folder / "test").mkdir()
            for file in source.glob(f"S{subject}R*"):
                (folder / "test" / file.name).symlink_to(file.resolve())
            scores = tsedge.evaluate(folder / "run/model.stream.onnx", folder / "test", events=True).events
        counts = {"events": scores.events, "hours": scores.hours, "found": scores.found, "false": scores.false_alarms}
        return counts | {"raw found": scores.raw.found, "raw false": scores.raw.false_alarms}

    total = Counter()
    for subject in SUBJECTS:
        total.update(remembered(f"events-{subject}", lambda subject=subject: fold(subject)))
    rows = [
        [name, f"{total[f'{key}found']} of {total['events']}", f"{total[f'{key}false'] / total['hours']:.1f}"]
        for name, key in {"raw decisions": "raw ", "tuned events": ""}.items()
    ]
    table(["daphnet, pooled", "found", "false alarms an hour"], rows)


def enrolment(data):
    """A quarter of the known gestures is test data. Five of the withheld ones are enrolled, and the rest tested."""
    dataset, _ = load_data(configure(data / "recordings/magic_wand", None, None, {}))
    x, y = dataset.windows.values(), np.array(dataset.corpus.labels)[dataset.windows.targets]

    def fold(new, seed):
        random = np.random.default_rng(seed)
        tested, examples = random.permutation(len(y)) % 4 == 0, random.permutation(np.flatnonzero(y == new))
        with tempfile.TemporaryDirectory() as scratch:
            path, train, known = Path(scratch) / "model.onnx", (y != new) & ~tested, (y != new) & tested
            tsedge.export(tsedge.train((x[train], y[train]), model="edge-embedder", seed=seed), path)
            before = np.array(tsedge.load(path).predict(x))
            rejected = np.array([label is None for label in before])
            tsedge.enroll(path, new, x[examples[:5]])
            after = np.array(tsedge.load(path).predict(x))
        shares = rejected[y == new], ~rejected[known], after[examples[5:]] == new, after[known] == y[known]
        return [float(np.mean(share)) for share in shares]

    rows = [
        [f"{new}, seed {seed}", *remembered(f"enrolment-{new}-{seed}", partial(fold, new, seed))]
        for seed in range(20, 25)
        for new in ("alpha", "beta", "gamma")
    ]
    table(["Withheld", "rejected", "known kept", "recall after enrolling", "known right after"], rows, mean=True)


def faults(data):
    """Every window is held out once, in five folds of whole subjects or recordings, and judged by the sensor check."""
    failures = {"dead": lambda x: 0 * x, "a tenth the size": lambda x: x / 9.81, "ten times": lambda x: x * 9.81}
    rows = []
    for name, options in {"st_har": {}, "motionsense": MOTIONSENSE, "daphnet": DAPHNET, "magic_wand": {}}.items():
        dataset, _ = load_data(configure(data / "recordings" / name, None, None, options))
        corpus, counts = dataset.corpus, Counter()
        gravity = 3 if name == "motionsense" else 0  # the first of the three channels that are made to fail
        for fold in requested_folds(corpus, dataset.window, 4 if name == "daphnet" else 5, seed=0)[1]:
            check, training = SensorCheck(dataset.window), cut(corpus, dataset.window, dataset.stride, fold.train)
            check.fit(Examples(training, torch.device("cpu")), corpus.inputs.channels)
            x = torch.tensor(cut(corpus, dataset.window, dataset.hop, fold.held_out).values())
            flagged = check(x).amax(dim=1) > 0
            dead = (x == x[:, :, :1]).all(dim=2).sum(dim=1) >= 3  # three channels that never change
            counts.update(good=int((~dead).sum()), wrongly=int(flagged[~dead].sum()))
            counts.update({"really dead": int(dead.sum()), "rightly": int(flagged[dead].sum())})
            for failure, change in failures.items():
                failed = x[~dead].clone()
                failed[:, gravity : gravity + 3] = change(failed[:, gravity : gravity + 3])
                counts[failure] += int((check(failed).amax(dim=1) > 0).sum())
        found = [counts[failure] / counts["good"] for failure in failures]
        rows.append(
            [name, "{wrongly} of {good:,}".format(**counts), "{rightly:,} of {really dead:,}".format(**counts), *found]
        )
    table(["Windows with a fault", "as recorded", "of a dead sensor in the data", *failures], rows)


if __name__ == "__main__":
    options, parts = arguments(
        __doc__, {part.__name__: part for part in (commands, motionsense, daphnet, events, enrolment, faults)}
    )
    for part in parts:
        part(options.data)
