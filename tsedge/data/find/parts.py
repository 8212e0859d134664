"""Which data is for training, and which for testing."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from tsedge.data.dataset import Data, check_kind
from tsedge.data.find import paths
from tsedge.errors import TsedgeError

log = logging.getLogger(__name__)

_TRAINING = re.compile(r"(.*_)?train(ing)?", re.I)
_TEST = re.compile(r"(.*_)?test(ing)?", re.I)
_VALIDATION = re.compile(r"(.*_)?(val|valid|validation)", re.I)
_DUPLICATE_SUFFIX = ".arff"  # the archives of series give each part in this format too
_TABLE_SUFFIXES = (".csv", ".parquet", ".npz")
_SHOWN_PER_PART = 2
_SHOWN_LEFT_OUT = 5


@dataclass(frozen=True)
class Parts:
    training: Data
    test: Data | None


@dataclass(frozen=True)
class OfficialParts:
    training: Path
    test: Path


def choose(data: Data | None, test: Data | None, test_groups: Sequence[str]) -> Parts:
    """A folder with official parts gives the test data too, unless the user names other test data."""
    if data is None:
        raise TsedgeError("no data given")
    check_kind(data)
    official = None if isinstance(data, tuple) else official_parts(Path(data))
    if official:
        data = official.training
        if test is None and not test_groups:
            test = official.test
        log.info("training on %s%s", data, f", testing on {test}" if test == official.test else "")

    if test is not None and test_groups:
        raise TsedgeError("give --test or --test-groups, not both")
    if test is not None and _lies_within(test, data):
        raise TsedgeError(f"the test data {test} lies within the training data {data}")
    return Parts(data, test)


def training_part(path: Path) -> Path:
    """The official training part of a folder, or else the path itself."""
    official = official_parts(path)
    return official.training if official else path


def test_part(path: str | PathLike[str]) -> str | PathLike[str]:
    """The official test part of a folder, or else the path itself."""
    official = official_parts(Path(path))
    if official is None:
        return path
    log.info("reading the test part, %s", official.test)
    return official.test


def official_parts(folder: Path) -> OfficialParts | None:
    """The parts of a folder that holds X_TRAIN and X_TEST files, or train and test folders.

    Without a test part, a validation part is that.
    """
    if not folder.is_dir():
        return None
    children = [
        child
        for child in sorted(folder.iterdir())
        if not paths.is_passed_over(child) and child.suffix != _DUPLICATE_SUFFIX
    ]
    training = _named(_TRAINING, children)
    validation = _named(_VALIDATION, children)
    test = _named(_TEST, children) or validation
    if not training or not test:
        return None

    # One part may come in several formats, but not under several names.
    if len(_stems(training)) > 1 or len(_stems(test)) > 1:
        names = ", ".join(child.name for child in training[:_SHOWN_PER_PART] + test[:_SHOWN_PER_PART])
        raise TsedgeError(f"{folder} holds several training or test parts ({names}); move them into train/ and test/")

    in_no_part = [child for child in children if child not in training + test + validation]
    left_out = [child for child in validation if child not in test] + list(filter(_may_hold_data, in_no_part))
    if left_out:
        names = ", ".join(child.name for child in left_out[:_SHOWN_LEFT_OUT])
        log.warning("%s: left out %s, as neither the training nor the test part", folder, names)
    return OfficialParts(training[0], test[0])


def _named(part: re.Pattern[str], children: Sequence[Path]) -> list[Path]:
    return [child for child in children if part.fullmatch(child.stem)]


def _stems(children: Sequence[Path]) -> set[str]:
    return {child.stem for child in children}


def _may_hold_data(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in _TABLE_SUFFIXES
    try:
        return any(paths.walk(path))
    except OSError:  # it is left out either way
        return True


def _lies_within(inner: Data, outer: Data) -> bool:
    if isinstance(inner, tuple) or isinstance(outer, tuple):
        return False
    return Path(inner).resolve().is_relative_to(Path(outer).resolve())
