"""A run's report.html: the sections of its task, and then those that every run has."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import numpy as np
import torch

from tsedge.arrays import Array
from tsedge.data.windows import Windows
from tsedge.plugin.method import installed
from tsedge.plugin.sections import Block, Facts, Gallery, Plot, Section, Styled, Text
from tsedge.plugin.specs import RepresentationSpec
from tsedge.reports.page import render_page
from tsedge.reports.text import settings_rows
from tsedge.runs.record import Record
from tsedge.runs.run import Run
from tsedge.storage.card import OWN_PACKAGE
from tsedge.tasks.lookup import make_task
from tsedge.tasks.results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PICTURES = 12
MOST_PICTURE_CELLS = 64  # along each side
_PICTURE_PIXELS = 160  # along each side


def write_report(path: Path, run: Run, results: Results) -> None:
    record = run.record
    task = make_task(record.method.task)
    sections = [
        Section("", [_source_of_scores(record)], wide=True),
        *task.report(results),
        *_what_the_model_sees(run, results.training),
        _training_curves(record),
        _data_and_settings(record),
    ]
    data_name = PureWindowsPath(record.config.data).name if record.config.data else "arrays"  # after a / or a \
    model = record.card.model
    path.write_bytes(render_page(f"tsedge: {model}", f"{model} on {data_name}", sections))


def _source_of_scores(record: Record) -> Text:
    if record.test:
        return Text(Styled("Scores are for test data, which no choice was based on.", "quiet"))
    if not record.validation or not record.split:
        return Text("The data is too small to hold any out, so there are no scores.")
    split = f"split off by {record.split.by}"
    folds = len(record.split.held_out)
    if folds > 1:
        split += f" in {folds} folds"
    source = f"Scores are for validation data, {split}. The saved model was then fitted on all the data."
    return Text(Styled(source, "quiet"))


def _what_the_model_sees(run: Run, training: Windows) -> list[Section]:
    """A few windows as pictures: the first plane of an image, or tokens as columns. A series needs none."""
    representation = run.record.method.representation
    form = installed(RepresentationSpec, representation).yields
    if form == "series":
        return []
    examples, captions = _examples(training)
    with torch.no_grad():
        seen = run.predictor.representation(torch.tensor(examples.values())).numpy()
    pictures = seen[:, 0] if form == "image" else seen.transpose(0, 2, 1)
    plots = [
        Plot(partial(_draw_picture, picture), caption, width=_PICTURE_PIXELS, height=_PICTURE_PIXELS, ticks=False)
        for picture, caption in zip(pictures, captions, strict=True)
    ]
    return [Section(f"What the model sees: {representation.name}", [Gallery(plots)])]


def _examples(training: Windows) -> tuple[Windows, list[str]]:
    """The first window of each kind in the data, and its name: of each label, or else of each recording."""
    corpus = training.corpus
    names: Sequence[str]
    if corpus.labels:
        kinds = training.targets
        names = corpus.labels
    else:
        kinds = corpus.recording_at(training.starts)
        names = [origin.name for origin in corpus.origins]
    found, first_positions = np.unique(kinds, return_index=True)
    return training[first_positions[:MOST_PICTURES]], [names[kind] for kind in found[:MOST_PICTURES]]


def _draw_picture(picture: Array, axes: "Axes") -> None:
    row_step, column_step = (math.ceil(size / MOST_PICTURE_CELLS) for size in picture.shape)
    axes.imshow(picture[::row_step, ::column_step], cmap="Blues", aspect="auto", interpolation="none")


def _training_curves(record: Record) -> Section:
    blocks: list[Block] = []
    for stage, losses in record.curves.items():
        epochs = "1 epoch" if len(losses) == 1 else f"{len(losses)} epochs"
        blocks.append(Plot(partial(_draw_curve, losses), f"{stage} loss over {epochs}", height=200))
    if not blocks:
        blocks.append(Text(Styled("This model is fitted in one go, without epochs.", "quiet")))
    return Section("Training curves", blocks)


def _draw_curve(losses: Sequence[float], axes: "Axes") -> None:
    epochs = np.arange(1, len(losses) + 1)
    axes.plot(epochs, losses, marker="o", markersize=4, markevery=[-1])  # the mark also shows a single epoch
    axes.locator_params(nbins=5)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.grid()


def _data_and_settings(record: Record) -> Section:
    facts = list(record.data.rows().items()) + settings_rows(record.method)
    versions = record.versions
    footer = f"Seed {record.config.seed}, {record.seconds} s on {versions['device']}, tsedge {versions[OWN_PACKAGE]}"
    return Section("Data and settings", [Facts(facts), Text(Styled(footer, "quiet"))])
