"""The stages from files to windows, in their order.

    files ─find, read, join, label→ recordings ─condition→ corpus ─split, cut→ windows

Each stage is a function of the last one's result and of the `Purpose`, and calls no other stage.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tsedge.data.condition.conditioning import condition
from tsedge.data.corpus import Corpus
from tsedge.data.cut.sizing import check_gives_windows, choose_lengths
from tsedge.data.dataset import Data, Dataset, check_kind
from tsedge.data.find import parts
from tsedge.data.find.finding import find_files
from tsedge.data.join.joining import join_arrays, join_files
from tsedge.data.label.intervals.reading import options_for_test_data
from tsedge.data.label.labelling import Labelled, NoLabels, label_files
from tsedge.data.label.renaming import renamed
from tsedge.data.lengths import Lengths
from tsedge.data.needs import ModelNeeds
from tsedge.data.purpose import Purpose
from tsedge.data.read.arrays import ARRAY_NAME, read_arrays
from tsedge.data.read.reading import read_files
from tsedge.data.split.copies import check_unseen, without_copies
from tsedge.data.split.groups import hold_out_groups
from tsedge.read_options import ReadOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingData:
    dataset: Dataset
    test: Corpus | None


def load_recordings(data: Data, purpose: Purpose) -> Labelled:
    """The stages up to the labels. Arrays need no finding, and bring their labels with them."""
    if isinstance(data, tuple):
        cases = read_arrays(data, purpose)
        return Labelled(renamed(join_arrays(cases, purpose), purpose))
    found = find_files(Path(data), purpose)
    read = read_files(found, purpose)
    joined = join_files(read, purpose)
    return label_files(joined, purpose)


def load_for_training(
    data: Data | None,
    options: ReadOptions,
    lengths: Lengths,
    *,
    test: Data | None = None,
    test_groups: Sequence[str] = (),
    labelled: bool = True,
) -> TrainingData:
    """The training data, and the test data if there is any. That has no say in the rate, window or classes."""
    chosen = parts.choose(data, test, test_groups)
    lengths.check()
    purpose = Purpose(options, lengths, labelled=labelled)
    recordings = load_recordings(chosen.training, purpose)

    if test_groups:
        split = hold_out_groups(recordings, test_groups, options)
        dataset = _dataset(split.training, replace(purpose, options=split.training_options))
        test_corpus = condition(split.test, replace(purpose, model=dataset.model_needs))
    elif chosen.test is not None:
        dataset = _dataset(recordings, purpose)
        test_purpose = replace(purpose, options=options_for_test_data(options), model=dataset.model_needs)
        test_corpus = _corpus_for_model(chosen.test, test_purpose, dataset.window)
    else:
        return TrainingData(_dataset(recordings, purpose), test=None)

    check_unseen(dataset.corpus, test_corpus, dataset.window)
    return TrainingData(dataset, test_corpus)


def load_for_inspection(path: Path, options: ReadOptions, lengths: Lengths) -> Dataset:
    """As training would read it; data without any labels is shown too."""
    path = parts.training_part(path)
    lengths.check()
    purpose = Purpose(options, lengths)
    found = find_files(path, purpose)
    read = read_files(found, purpose)
    joined = join_files(read, purpose)
    try:
        recordings = label_files(joined, purpose)
    except NoLabels as error:
        log.warning("%s", error)
        purpose = replace(purpose, labelled=False)
        recordings = label_files(joined, purpose)
    return _dataset(recordings, purpose)


def load_for_scoring(data: Data, options: ReadOptions, model: ModelNeeds, *, labelled: bool = True) -> Corpus:
    """Data in a trained model's channels, rate and class order. Classes that it lacks come last."""
    return _corpus_for_model(data, Purpose(options, model=model, labelled=labelled), model.window)


def load_for_prediction(data: Data, options: ReadOptions, model: ModelNeeds) -> Corpus:
    """The same for new data, which has no labels and need not be named as the training data was."""
    purpose = Purpose(options, model=model, labelled=False, predicting=True)
    return _corpus_for_model(data, purpose, model.window)


def _dataset(recordings: Labelled, purpose: Purpose) -> Dataset:
    corpus = condition(recordings, purpose)
    dataset = choose_lengths(corpus, purpose.lengths)
    return without_copies(dataset)


def _corpus_for_model(data: Data, purpose: Purpose, window: int) -> Corpus:
    check_kind(data)
    if not isinstance(data, tuple):
        data = parts.test_part(data)
    recordings = load_recordings(data, purpose)
    corpus = condition(recordings, purpose)
    check_gives_windows(corpus, window, name=ARRAY_NAME if isinstance(data, tuple) else str(data))
    return corpus
