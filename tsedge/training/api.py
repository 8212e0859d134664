"""`tsedge.train`. The request and the data are checked before torch is imported, so mistakes show at once."""

import logging
from collections.abc import Mapping
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsedge.data.corpus import Corpus
from tsedge.data.dataset import Data, Dataset, check_kind
from tsedge.data.lengths import Lengths
from tsedge.data.stages import load_for_training
from tsedge.data.summary import summarise
from tsedge.options import TrainKeywords
from tsedge.runs.config import Config, read_toml
from tsedge.runs.folder import claim
from tsedge.runs.record import read_record_alone
from tsedge.tasks.lookup import make_task

if TYPE_CHECKING:
    from typing_extensions import Unpack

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
    **options: "Unpack[TrainKeywords]",
) -> "Run":
    """Train on a file, a folder, or arrays (X, y), and write the run folder `output` if one is given.

    `options` are those of `tsedge train`, with `settings={...}` for `--set`. They override `config`, which is
    a TOML file or an earlier run folder. An earlier run at `output` is replaced only with `force`.
    """
    request = configure(data, test, config, options)
    request.method()  # raises on an unknown model or setting
    folder = None if output is None else Path(output)
    with claim(folder, force) if folder else nullcontext():
        dataset, test_corpus = load_data(request, data, test)

        from tsedge.training.pipeline import run_training

        return run_training(request, dataset, test_corpus, device, folder)


def configure(
    data: Data | None, test: Data | None, config: str | PathLike[str] | None, options: Mapping[str, Any]
) -> Config:
    """The options over those of `config`. Data that is given as a path becomes an option too."""
    paths = {}
    for name, given in {"data": data, "test": test}.items():
        if given is not None:
            check_kind(given)
        if isinstance(given, str | PathLike):
            paths[name] = Path(given)

    if config is None:
        base = Config()
    elif Path(config).is_dir():
        base = read_record_alone(Path(config)).config
    else:
        base = read_toml(Path(config))
    return base.updated({**options, **paths})


def load_data(config: Config, data: Data | None = None, test: Data | None = None) -> tuple[Dataset, Corpus | None]:
    """The training data, and the test data if there is any. Arrays come as `data` and `test`, paths in `config`."""
    task = make_task(config.method().task)
    loaded = load_for_training(
        data if isinstance(data, tuple) else config.data,
        config.reading,
        Lengths(config.window, config.hop, config.stride),
        test=test if isinstance(test, tuple) else config.test,
        test_groups=config.test_groups,
        labelled=task.needs_labels,
    )
    for line in summarise(loaded.dataset).lines(short=True):
        log.info("%s", line)
    task.check_training_data(loaded.dataset)
    loaded.dataset.check_windows()
    return loaded.dataset, loaded.test
