"""An embedding model's part of report.html: all that a classifier shows, and a map of the embedding."""

from typing import TYPE_CHECKING

import numpy as np

from tsedge.arrays import Array
from tsedge.plugin.sections import Legend, Plot, Section, colour
from tsedge.tasks.classification import report as classification
from tsedge.tasks.results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 800


def sections(view: Results) -> list[Section]:
    return [*classification.sections(view), _embedding(view)]


def _embedding(view: Results) -> Section:
    if view.predictions is not None and view.of_test_data:
        title = "Embedding of test windows"
        windows = view.predictions.windows
    else:
        title = "Embedding of training windows"
        windows = view.training
    shown = windows[windows.spread(MOST_POINTS)]
    points = _in_principal_plane(view.outputs(shown)["embedding"])
    colours = [colour(target) for target in shown.targets]

    def draw(axes: "Axes") -> None:
        axes.scatter(points[:, 0], points[:, 1], s=50, c=colours, alpha=0.7, linewidths=0)
        axes.set(xticks=[], yticks=[], xlabel="first principal component", ylabel="second")

    return Section(title, [Plot(draw, height=380), Legend(windows.corpus.labels)])


def _in_principal_plane(embeddings: Array) -> Array:
    """(windows, 2). The second column is 0 where the embeddings have no second component."""
    centred = embeddings - embeddings.mean(axis=0)
    _, _, components = np.linalg.svd(centred, full_matrices=False)
    projected = centred @ components[:2].T
    return np.pad(projected, [(0, 0), (0, 2 - projected.shape[1])])
