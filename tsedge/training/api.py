"""`tsedge.train`. The request and the data are checked before torch is imported, so mistakes show at once."""

import dataclasses
import logging
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsedge.data import dataset as datasets
from tsedge.data.condition.copies import check_unseen
from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Data, Dataset
from tsedge.data.find.paths import official_parts
from tsedge.data.label.intervals import read_intervals
from tsedge.data.summary import summarise
from tsedge.errors import TsedgeError
from tsedge.plugin.method import choose
from tsedge.runs.config import Config, read_toml
from tsedge.runs.folder import claim
from tsedge.runs.record import read_record_alone

if TYPE_CHECKING:
    from tsedge.runs.run import Run

log = logging.getLogger(__name__)


def train(
    data: Data | None = None,
    output: str | PathLike[str] | None = None,
    *,
    test: Data | None = None,
    config: str | PathLike[str] | None = None,
    device: str = "auto",
    force: bool = False,
    **options: Any,
) -> "Run":
    """Train on a file, a folder, or arrays (X, y), and write the run folder `output` if one is given.

    `options` are those of `tsedge train`, with `settings={...}` for `--set`. They override `config`, which is
    a TOML file or an earlier run folder. An earlier run at `output` is replaced only with `force`.
    """
    plan = configure(data, test, config, options)
    method = choose(plan.model, plan.representation, plan.settings)
    folder = None if output is None else Path(output)
    with claim(folder, force) if folder else nullcontext():
        dataset, held_out = load_data(plan, data, test)
        from tsedge.training.pipeline import run_training

        return run_training(plan, method, dataset, held_out, device, folder)


def configure(
    data: Data | None, test: Data | None, config: str | PathLike[str] | None, options: dict[str, Any]
) -> Config:
    for given in (data, test):
        if given is not None:
            datasets.check_kind(given)
    paths = {
        name: Path(given) for name, given in {"data": data, "test": test}.items() if isinstance(given, str | PathLike)
    }
    if config is None:
        return Config().updated(options | paths)
    stored = read_record_alone(Path(config)).config if Path(config).is_dir() else read_toml(Path(config))
    return stored.updated(options | paths)


def load_data(config: Config, data: Data | None = None, test: Data | None = None) -> tuple[Dataset, Corpus | None]:
    """The training data, and the test data if there is any. Arrays come as `data` and `test`, paths in `config`."""
    data, test = (
        given if isinstance(given, tuple) else path for given, path in ((data, config.data), (test, config.test))
    )
    if data is None:
        raise TsedgeError("no data given")
    if not isinstance(data, tuple) and (parts := official_parts(Path(data))):
        data, test = parts[0], test or (None if config.test_groups else parts[1])
        log.info("training on %s%s", data, f", testing on {test}" if test == parts[1] else "")
    if test is not None and config.test_groups:
        raise TsedgeError("give --test or --test-groups, not both")
    if (
        isinstance(data, str | Path)
        and isinstance(test, str | Path)
        and Path(test).resolve().is_relative_to(Path(data).resolve())
    ):
        raise TsedgeError(f"the test data {test} lies within the training data {data}")
    lengths = config.window, config.hop, config.stride
    held_out = None
    if config.test_groups:
        dataset, held_out = datasets.with_test_groups(data, config.reading, config.test_groups, *lengths)
    else:
        dataset = datasets.for_training(data, config.reading, *lengths)
    if test is not None:
        corpus = dataset.corpus
        table = config.reading.intervals
        shared = table and all(interval.file for interval in read_intervals(Path(table)))
        reading = dataclasses.replace(config.reading, intervals=table if shared else None)
        held_out = datasets.for_model(test, reading, corpus.inputs, corpus.labels, dataset.window, corpus.whole)
    if held_out is not None:
        check_unseen(dataset.corpus, held_out, dataset.window)
    for line in summarise(dataset).lines(short=True):
        log.info("%s", line)
    dataset.check()
    return dataset, held_out
