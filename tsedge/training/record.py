"""run.json, the record of a training. Imports no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tsedge.data.summary import Summary
from tsedge.errors import TsedgeError
from tsedge.evaluation.metrics import Scores
from tsedge.records import from_json
from tsedge.runtime.card import Card, versioned
from tsedge.training.config import Config
from tsedge.training.method import Method

RECORD = "run.json"
FORMAT = 2  # of the run folder
RUN_FILES = (
    RECORD,
    "weights.safetensors",
    "validation.safetensors",
    "windows.safetensors",
    "report.html",
    "search.html",
    "search.json",
)


@dataclass(frozen=True)
class Split:
    by: str
    held_out: tuple[tuple[str, ...], ...]  # the groups or recordings of each fold


@dataclass(frozen=True)
class Record:
    format: int
    config: Config
    method: Method
    twin: Method | None
    card: Card
    data: Summary
    split: Split | None
    validation: Scores | None
    test: Scores | None
    curves: dict[str, tuple[float, ...]]
    seconds: float
    versions: dict[str, str]


def scratch_folder(run: Path, purpose: str) -> Path:
    """Where unfinished work for a run folder is kept."""
    return run.resolve().with_name(f".{run.resolve().name}.{purpose}")


def read_record(folder: Path) -> Record:
    if not (folder / RECORD).is_file():
        raise TsedgeError(
            f"{folder} is no run folder: it has no {RECORD}" if folder.exists() else f"{folder}: no such run folder"
        )
    fields: Any = versioned((folder / RECORD).read_bytes(), folder / RECORD, FORMAT)
    try:
        return from_json(Record, fields)
    except (TypeError, ValueError) as error:
        raise TsedgeError(f"{folder / RECORD} is damaged: {error}") from None
