"""The stages from files to windows, in their order."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tsedge.data import dataset as datasets
from tsedge.data.condition.copies import check_unseen
from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Data, Dataset
from tsedge.data.find.paths import official_parts
from tsedge.data.label.intervals import read_intervals
from tsedge.data.lengths import Lengths as Lengths
from tsedge.data.needs import ModelNeeds as ModelNeeds
from tsedge.errors import TsedgeError
from tsedge.read_options import ReadOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingData:
    dataset: Dataset
    test: Corpus | None


def load_for_training(
    data: Data | None,
    options: ReadOptions,
    lengths: Lengths,
    *,
    test: Data | None = None,
    test_groups: Sequence[str] = (),
    labelled: bool = True,
) -> TrainingData:
    """The training data, and the test data if there is any."""
    if data is None:
        raise TsedgeError("no data given")
    if not isinstance(data, tuple) and (parts := official_parts(Path(data))):
        data, test = parts[0], test or (None if test_groups else parts[1])
        log.info("training on %s%s", data, f", testing on {test}" if test == parts[1] else "")
    if test is not None and test_groups:
        raise TsedgeError("give --test or --test-groups, not both")
    if (
        isinstance(data, str | Path)
        and isinstance(test, str | Path)
        and Path(test).resolve().is_relative_to(Path(data).resolve())
    ):
        raise TsedgeError(f"the test data {test} lies within the training data {data}")
    sizes = lengths.window, lengths.hop, lengths.stride
    held_out = None
    if test_groups:
        dataset, held_out = datasets.with_test_groups(data, options, test_groups, *sizes)
    else:
        dataset = datasets.for_training(data, options, *sizes, labelled=labelled)
    if test is not None:
        corpus = dataset.corpus
        table = options.intervals
        shared = table and all(interval.file for interval in read_intervals(Path(table)))
        model = ModelNeeds(corpus.inputs, corpus.labels, dataset.window, corpus.whole)
        held_out = load_for_model(test, replace(options, intervals=table if shared else None), model, labelled=labelled)
    if held_out is not None:
        check_unseen(dataset.corpus, held_out, dataset.window)
    return TrainingData(dataset, held_out)


def load_for_inspection(path: Path, options: ReadOptions, lengths: Lengths) -> Dataset:
    """As training would read it; data without any labels is shown too."""
    return datasets.for_inspection(path, options, lengths.window, lengths.hop, lengths.stride)


def load_for_model(data: Data, options: ReadOptions, model: ModelNeeds, *, labelled: bool = True) -> Corpus:
    """Data in a trained model's channels, rate and class order. Classes that it lacks come last."""
    return datasets.for_model(data, options, model.inputs, model.labels, model.window, model.whole_series, labelled)
