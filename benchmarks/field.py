"""Scores on real recordings, with whole subjects held out."""

import subprocess
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import torch
from cache import remembered
from common import TSEDGE, load, run_on_data, table, with_mean
from sklearn.metrics import f1_score

import tsedge
from tsedge.data.split.folds import requested_folds
from tsedge.data.windows import cut
from tsedge.fitting.examples import TrainingExamples
from tsedge.fitting.sensor_check import SensorCheck

DAPHNET = {"label": "N", "ignore_labels": ["0"], "pattern": "S{group}R{run}.txt"}
DAPHNET_SUBJECTS = ["01", "02", "03", "06", "07"]
MOTIONSENSE = {"pattern": "{label}_{trial}/sub_{group}.csv"}
COMMANDS = {
    "st_har": [],
    "motionsense": ["--pattern", MOTIONSENSE["pattern"]],
    "daphnet": ["--label", "N", "--ignore-label", "0", "--pattern", DAPHNET["pattern"]],
    "magic_wand": [],
    "skab": ["--label", "anomaly"],
}
ENROLLED_EXAMPLES = 5
AXES = 3  # of one sensor
GRAVITY = 9.81  # m/s² in a g: the factor of a mix-up of units
FAILURES = {
    "dead": lambda x: 0 * x,
    "a tenth the size": lambda x: x / GRAVITY,
    "ten times": lambda x: x * GRAVITY,
}


def commands(data):
    rows = []
    for name, options in COMMANDS.items():
        with tempfile.TemporaryDirectory() as run:
            command = [*TSEDGE, "train", data / "recordings" / name, *options, "-o", run]
            subprocess.run(command, check=True, capture_output=True)
            record = tsedge.load_run(run).record
        scores = record.validation
        figures = [scores.accuracy, scores.baseline_accuracy, scores.macro_f1, scores.baseline_macro_f1]
        rows.append([name, record.split.by, len(record.split.held_out), *figures, round(record.seconds)])
    table(["Data", "split by", "folds", "accuracy", "baseline", "macro F1", "baseline", "seconds"], rows)


def motionsense(data):
    options = MOTIONSENSE | {"test_groups": [10, 11, 12, 13], "window": 128, "hop": 64}
    rows = []
    for seed in range(3):
        scores = tsedge.train(data / "recordings/motionsense", seed=seed, **options).record.test
        rows.append([seed, scores.accuracy, scores.macro_f1])
    table(["motionsense, seed", "accuracy", "macro F1"], with_mean(rows))


def daphnet(data):
    """Both models train and are tested on the same windows: 256 samples, every 128."""
    folds = [remembered(f"daphnet-{one}", partial(daphnet_fold, data, one)) for one in DAPHNET_SUBJECTS]
    truth = np.concatenate([fold["truth"] for fold in folds])
    rows = []
    for model in ("edge-rocket", "MiniRocket"):
        answers = np.concatenate([fold[model] for fold in folds])
        rows.append([model, f1_score(truth, answers), f1_score(truth, answers, average="macro")])
    table(["daphnet, pooled", "F1 of freezing", "macro F1"], rows)


def daphnet_fold(data, subject):
    """The true class of each of the subject's windows, and each model's answer."""
    from aeon.classification.convolution_based import MiniRocketClassifier

    source = data / "recordings/daphnet"
    options = DAPHNET | {"test_groups": [subject], "window": 256, "hop": 128, "stride": 128}
    dataset, test = load(source, **options)
    unseen = cut(test, dataset.window, dataset.hop)
    x = dataset.windows.values()
    mean = x.mean(axis=(0, 2), keepdims=True)
    deviation = x.std(axis=(0, 2), keepdims=True)
    peer = MiniRocketClassifier(random_state=0).fit((x - mean) / deviation, dataset.windows.targets)
    ours = tsedge.train(source, **options)
    return {
        "truth": unseen.targets.tolist(),
        "edge-rocket": ours.predict_proba(unseen.values()).argmax(axis=1).tolist(),
        "MiniRocket": peer.predict((unseen.values() - mean) / deviation).tolist(),
    }


def events(data):
    total = Counter()
    for subject in DAPHNET_SUBJECTS:
        total.update(remembered(f"events-{subject}", partial(events_fold, data, subject)))

    def row(name, found, false_alarms):
        return [name, f"{found} of {total['events']}", f"{false_alarms / total['hours']:.1f}"]

    rows = [
        row("raw decisions", total["raw found"], total["raw false alarms"]),
        row("tuned events", total["found"], total["false alarms"]),
    ]
    table(["daphnet, pooled", "found", "false alarms an hour"], rows)


def events_fold(data, subject):
    source = data / "recordings/daphnet"
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch) / "run"
        tsedge.export(tsedge.train(source, run, test_groups=[subject], window=128, hop=16, **DAPHNET))
        test = Path(scratch) / "test"
        test.mkdir()
        for file in source.glob(f"S{subject}R*"):
            (test / file.name).symlink_to(file.resolve())
        scores = tsedge.evaluate(run / "model.stream.onnx", test, events=True).events
    return {
        "events": scores.events,
        "hours": scores.hours,
        "found": scores.found,
        "false alarms": scores.false_alarms,
        "raw found": scores.raw.found,
        "raw false alarms": scores.raw.false_alarms,
    }


def enrolment(data):
    """A quarter of the known gestures is test data. Five of the withheld ones are enrolled, and the rest tested."""
    dataset, _ = load(data / "recordings/magic_wand")
    x = dataset.windows.values()
    y = np.array(dataset.corpus.labels)[dataset.windows.targets]
    rows = []
    for seed in range(20, 25):
        for withheld in ("alpha", "beta", "gamma"):
            shares = remembered(f"enrolment-{withheld}-{seed}", partial(enrolment_fold, x, y, withheld, seed))
            rows.append([f"{withheld}, seed {seed}", *shares])
    table(["Withheld", "rejected", "known kept", "recall after enrolling", "known right after"], with_mean(rows))


def enrolment_fold(x, y, withheld, seed):
    random = np.random.default_rng(seed)
    in_test_quarter = random.permutation(len(y)) % 4 == 0
    training = (y != withheld) & ~in_test_quarter
    known = (y != withheld) & in_test_quarter
    enrolled, not_enrolled = np.split(random.permutation(np.flatnonzero(y == withheld)), [ENROLLED_EXAMPLES])
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "model.onnx"
        tsedge.export(tsedge.train((x[training], y[training]), model="edge-embedder", seed=seed), path)
        rejected = np.array([label is None for label in tsedge.load(path).predict(x)])
        tsedge.enroll(path, withheld, x[enrolled])
        right_after = np.array(tsedge.load(path).predict(x)) == y
    outcomes = [rejected[y == withheld], ~rejected[known], right_after[not_enrolled], right_after[known]]
    return [float(np.mean(outcome)) for outcome in outcomes]


def faults(data):
    """Every window is held out once, in folds of whole subjects or recordings, and judged by the sensor check."""
    recordings = data / "recordings"
    rows = [
        faults_row(recordings / "st_har", {}),
        faults_row(recordings / "motionsense", MOTIONSENSE, first_failing_channel=3),  # gravity, after the attitude
        faults_row(recordings / "daphnet", DAPHNET, folds=4),
        faults_row(recordings / "magic_wand", {}),
    ]
    table(["Windows with a fault", "as recorded", "of a dead sensor in the data", *FAILURES], rows)


def faults_row(source, options, first_failing_channel=0, folds=5):
    dataset, _ = load(source, **options)
    corpus = dataset.corpus
    failing = slice(first_failing_channel, first_failing_channel + AXES)
    counts = Counter()
    _, its_folds = requested_folds(corpus, dataset.window, folds, seed=0)
    for fold in its_folds:
        training = cut(corpus, dataset.window, dataset.stride, fold.train)
        check = SensorCheck(dataset.window)
        check.fit(TrainingExamples(training, torch.device("cpu")), corpus.inputs.channels)

        x = torch.tensor(cut(corpus, dataset.window, dataset.hop, fold.held_out).values())
        constant_channels = (x == x[:, :, :1]).all(dim=2).sum(dim=1)
        really_dead = constant_channels >= AXES
        flagged = shows_fault(check, x)
        counts["good"] += int((~really_dead).sum())
        counts["good, flagged"] += int(flagged[~really_dead].sum())
        counts["really dead"] += int(really_dead.sum())
        counts["really dead, flagged"] += int(flagged[really_dead].sum())
        for failure, change in FAILURES.items():
            failed = x[~really_dead].clone()
            failed[:, failing] = change(failed[:, failing])
            counts[failure] += int(shows_fault(check, failed).sum())
    return [
        source.name,
        f"{counts['good, flagged']} of {counts['good']:,}",
        f"{counts['really dead, flagged']:,} of {counts['really dead']:,}",
        *(counts[failure] / counts["good"] for failure in FAILURES),
    ]


def shows_fault(check, x):
    return check(x).amax(dim=1) > 0


if __name__ == "__main__":
    run_on_data(__doc__, [commands, motionsense, daphnet, events, enrolment, faults])
