"""How the data divides among classes, and among groups."""

from collections.abc import Sequence

import numpy as np

from tsedge.arrays import Array
from tsedge.data.corpus import span_lengths
from tsedge.data.dataset import Dataset
from tsedge.data.summary import NO_CLASS
from tsedge.plugin.sections import Block, Cell, Note, Section, Styled, Table, colour
from tsedge.reports.data_page import wording
from tsedge.reports.data_page.selection import Selection, both_ends

MOST_ROWS = 60
_UNEVEN_RATIO = 5  # of the commonest class's windows to the rarest's; from there on, the reader is told
_LONGEST_CLASS_NAME = 24  # characters in a table, where a longer one would push the numbers out of view


def by_class(dataset: Dataset, selection: Selection) -> Section:
    corpus = dataset.corpus
    counts = dataset.windows.class_counts()
    pieces, piece_targets = corpus.pieces()
    samples = np.bincount(piece_targets, weights=span_lengths(pieces), minlength=len(counts))
    recording_of_piece = corpus.recording_at(pieces[:, 0])

    header = ["class", "series" if corpus.whole else "windows", "share"]
    if not corpus.whole:
        header += ["length", "recordings"]
    rows = []
    for target in both_ends(counts, MOST_ROWS):
        swatch = colour(selection.targets.index(target)) if target in selection.targets else None
        row: list[str | Cell] = [Cell(wording.name(corpus.labels[target], _LONGEST_CLASS_NAME), swatch=swatch)]
        row.append(_count_cell(counts[target], counts.max()))
        row.append(wording.share(counts[target], counts.sum()))
        if not corpus.whole:
            row.append(wording.length(samples[target], corpus.inputs.rate))
            row.append(f"{len(np.unique(recording_of_piece[piece_targets == target])):,}")
        rows.append(row)

    blocks: list[Block] = []
    if 0 < _UNEVEN_RATIO * counts.min() <= counts.max():
        commonest = wording.name(corpus.labels[counts.argmax()])
        rarest = wording.name(corpus.labels[counts.argmin()])
        ratio = counts.max() / counts.min()
        blocks.append(Note(f"Class {commonest} has {ratio:,.0f} times as many {header[1]} as class {rarest}."))
    blocks.append(Table(header, rows))
    if len(counts) > MOST_ROWS:
        blocks.append(wording.remark(f"The {MOST_ROWS} commonest and rarest of {len(counts):,} classes."))
    return Section("Balance of classes", blocks)


def by_group(dataset: Dataset, selection: Selection, groups: Sequence[str]) -> Section:
    labels = dataset.corpus.labels
    counts = _windows_by_group(dataset, groups)
    targets = selection.targets or [0]
    class_names = [wording.name(labels[target], _LONGEST_CLASS_NAME) for target in selection.targets] or [NO_CLASS]
    totals = counts.sum(axis=1)

    rows = []
    for group in both_ends(totals, MOST_ROWS):
        cells = [_count_cell(counts[group, target], counts[:, target].max()) for target in targets]
        rows.append([Cell(wording.name(groups[group])), *cells, Cell(f"{totals[group]:,}")])

    blocks: list[Block] = []
    groups_with_class = (counts > 0).sum(axis=0)
    in_one_group = [label for target, label in enumerate(labels) if groups_with_class[target] == 1]
    if in_one_group and len(groups) > 1:
        blocks.append(
            Note(f"In one group only, so a model may learn the group for the class: {wording.names(in_one_group)}.")
        )
    blocks.append(Table(["group", *class_names, Cell(Styled("all", "italic"))], rows))
    remark = "Training windows. Blue is darkest for the group that has most of a class, and orange marks none."
    if len(groups) > MOST_ROWS:
        remark += f" The {MOST_ROWS} largest and smallest of {len(groups):,} groups."
    if len(targets) < len(labels):
        remark += f" The columns are the {len(targets)} commonest and rarest of {len(labels):,} classes."
    blocks.append(wording.remark(remark))
    return Section("Balance across groups", blocks, wide=True)


def _windows_by_group(dataset: Dataset, groups: Sequence[str]) -> Array:
    """In the shape (groups, strata)."""
    corpus = dataset.corpus
    no_group = len(groups)
    position_of: dict[str | None, int] = {group: position for position, group in enumerate(groups)}
    group_of_recording = np.array([position_of.get(origin.group, no_group) for origin in corpus.origins])
    group_of_window = group_of_recording[corpus.recording_at(dataset.windows.starts)]
    counts = np.zeros((no_group + 1, corpus.stratum_count), int)
    np.add.at(counts, (group_of_window, dataset.windows.targets), 1)
    return counts[:no_group]


def _count_cell(count: int, largest: int) -> Cell:
    return Cell(f"{count:,}", shade=float(count / largest) if count else wording.WARNING_SHADE)
