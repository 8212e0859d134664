"""A run's report.html: one page without scripts or outside resources."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from tsedge.data.windows import Windows
from tsedge.plugin.registry import discover
from tsedge.plugin.specs import RepresentationSpec
from tsedge.reports import plots
from tsedge.runs.run import Run
from tsedge.tasks.classification.predictions import NO_ANSWER, ClassPredictions
from tsedge.tasks.results import Results

# The most that the page shows of each.
_MISTAKES = 6
_RECORDINGS = 24
_CLASSES = 12
_CHANNELS = 8
_POINTS = 800


def write_report(path: Path, run: Run, results: Results) -> None:
    predictions = ClassPredictions.of(results.predictions) if results.predictions else None
    training = results.training
    record = run.record
    plots.render(
        "report.html",
        path,
        record=record,
        scores=record.test or record.validation,
        labels=(predictions.windows if predictions else training).corpus.labels,
        no_answer=NO_ANSWER,
        curves={
            stage: plots.lines(np.array([curve * 2 if len(curve) == 1 else curve]))
            for stage, curve in record.curves.items()
        },
        mistakes=_mistakes(predictions) if predictions else [],
        timelines=_timelines(predictions) if predictions else [],
        pictures=_pictures(run, training),
        points=_points(run, predictions.windows if predictions and record.test else training),
    )


def _mistakes(predictions: ClassPredictions) -> list[dict[str, Any]]:
    """The most confident wrong labels, then rejected windows. No two overlap."""
    windows, answers, corpus = predictions.windows, predictions.answers, predictions.windows.corpus
    confidence = np.where(answers == NO_ANSWER, 0, predictions.probabilities.max(axis=1))
    found: list[dict[str, Any]] = []
    left = answers != windows.targets
    while left.any() and len(found) < _MISTAKES:
        worst = int(np.where(left, confidence, -1).argmax())
        left &= np.abs(windows.starts - windows.starts[worst]) >= windows.length
        origin = corpus.origins[int(corpus.recording_at(windows.starts[worst]))]
        offset = windows.starts[worst] - origin.start
        found.append(
            {
                "truth": corpus.labels[windows.targets[worst]],
                "guess": predictions.decisions[worst].label,
                "confidence": confidence[worst],
                "where": f"{origin.name}, after {offset:,} valid samples"
                if offset and not corpus.whole
                else origin.name,
                "plot": plots.lines(windows[worst : worst + 1].values()[0, :_CHANNELS]),
            }
        )
    return found


def _timelines(predictions: ClassPredictions) -> list[dict[str, Any]]:
    """Truth and prediction along the recordings with the most mistakes."""
    windows, answers = predictions.windows, predictions.answers
    corpus, recordings = windows.corpus, windows.corpus.recording_at(windows.starts)
    counts, wrong = np.bincount(recordings), np.bincount(recordings, answers != windows.targets)
    found = []
    for recording in [at for at in np.argsort(-wrong, kind="stable") if counts[at] > 1][:_RECORDINGS]:
        its = np.flatnonzero(recordings == recording)
        thinning = -(-len(its) // (2 * plots.WIDTH))
        its, step = its[::thinning], predictions.step * thinning
        positions = windows.starts[its] - windows.starts[its[0]]
        total = positions[-1] + step
        found.append(
            {
                "name": corpus.origins[recording].name,
                "length": f"{total / corpus.inputs.rate:,.0f} s" if corpus.inputs.rate else f"{total:,} samples",
                "accuracy": 1 - wrong[recording] / counts[recording],
                "rows": [plots.bands(positions, classes[its], step, total) for classes in (windows.targets, answers)],
            }
        )
    return found


def _pictures(run: Run, training: Windows) -> list[dict[str, Any]]:
    """One window of each class as the model sees it: the first plane of an image, or tokens as columns."""
    form = discover().get(RepresentationSpec, run.record.method.representation.name).yields
    if form == "series":
        return []
    examples = training[np.unique(training.targets, return_index=True)[1][:_CLASSES]]
    with torch.no_grad():
        seen = run.predictor.representation(torch.tensor(examples.values())).numpy()
    images = seen[:, 0] if form == "image" else seen.transpose(0, 2, 1)
    images = images[:, :: -(-images.shape[1] // 64), :: -(-images.shape[2] // 64)]
    labels = training.corpus.labels
    return [
        {"label": labels[target], "shape": image.shape, "cells": plots.cells(image)}
        for target, image in zip(examples.targets, images, strict=True)
    ]


def _points(run: Run, windows: Windows) -> list[tuple[float, float, int]]:
    if not run.card.prototypes:
        return []
    chosen = windows[windows.spread(_POINTS)]
    places = plots.plane(run.predictor.outputs(chosen)["embedding"])
    return [
        (x, y, target)
        for (x, y), target in zip(places.astype(float).round(1).tolist(), chosen.targets.tolist(), strict=True)
    ]
