"""run.json, the record of a training. Imports no torch."""

import dataclasses
import hashlib
import json
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from tsedge.data.summary import Summary
from tsedge.errors import TsedgeError
from tsedge.plugin.method import Method
from tsedge.runs.config import Config
from tsedge.storage import migrations
from tsedge.storage.card import FORMAT as CARD_FORMAT
from tsedge.storage.card import Card
from tsedge.storage.files import HIDDEN_PREFIX
from tsedge.storage.json_fields import check_format, from_stored, plain, stored_fields
from tsedge.tasks.lookup import task_of
from tsedge.tasks.scores import Scores

FORMAT = 3  # of the run folder
RECORD = "run.json"
WEIGHTS = "weights.safetensors"
VALIDATION_WEIGHTS = "validation.safetensors"
WINDOWS = "windows.safetensors"
RUN_FILES = (WEIGHTS, VALIDATION_WEIGHTS, WINDOWS, "report.html", "search.html", "search.json", RECORD)
WORK_FOLDER = HIDDEN_PREFIX  # within a run folder
BACKUP = "earlier-run"  # the scratch folder that holds a run while it is being replaced
_MODEL_ID_CHARACTERS = 12
_SCORES = ("validation", "test")  # the keys in run.json whose content the task defines
_CHECKSUMS = "sha256"  # the key in run.json under which each tensor file has its hash


@dataclass(frozen=True)
class Split:
    by: str  # what is held out as a whole: group, recording or time
    held_out: tuple[tuple[str, ...], ...]  # the groups or recordings of each fold


@dataclass(frozen=True)
class Record:
    format: int
    config: Config
    method: Method
    validation_method: Method | None  # of the validation model, where the run keeps one
    card: Card
    data: Summary
    split: Split | None
    validation: Scores | None
    test: Scores | None
    curves: dict[str, tuple[float, ...]]  # each stage's mean loss per epoch
    seconds: float
    versions: dict[str, str]


def scratch_folder(run: Path, purpose: str) -> Path:
    """Where unfinished work for a run folder is kept: within it, since its parent may be read-only."""
    return run.resolve() / WORK_FOLDER / purpose


def model_id(weights: bytes, labels: tuple[str, ...]) -> str:
    return hashlib.sha256(weights + repr(labels).encode()).hexdigest()[:_MODEL_ID_CHARACTERS]


def record_json(record: Record, tensor_files: dict[str, bytes]) -> bytes:
    """The content of run.json, for a run whose other files have these names and contents."""
    fields = dataclasses.asdict(record)
    fields["format"] = FORMAT
    fields[_CHECKSUMS] = {name: hashlib.sha256(content).hexdigest() for name, content in tensor_files.items()}
    return json.dumps(fields, indent=1, ensure_ascii=False, allow_nan=False, default=plain).encode()


def read_run(folder: Path) -> tuple[Record, dict[str, bytes]]:
    """The record, and the content of each tensor file by name. A damaged run is refused."""
    try:
        return _read_run(folder)
    except TsedgeError:
        backup = scratch_folder(folder, BACKUP)
        if (backup / RECORD).exists():
            raise TsedgeError(
                f"{folder} is being replaced, or that was cut short. The earlier run is whole in {backup}, "
                f"and the next tsedge train into {folder} puts it back first"
            ) from None
        raise


def _read_run(folder: Path) -> tuple[Record, dict[str, bytes]]:
    record, checksums = _parse(folder)
    names = [WEIGHTS, WINDOWS]
    if record.validation_method:
        names.append(VALIDATION_WEIGHTS)
    tensor_files = {}
    for name in names:
        if not (folder / name).is_file():
            raise TsedgeError(f"{folder} is damaged: it has no {name}. Copy the run again, or train again")
        content = (folder / name).read_bytes()
        if record.format == 1:
            intact = name != WEIGHTS or _fits_model_id(content, record.card)
        else:
            intact = checksums.get(name) == hashlib.sha256(content).hexdigest()
        if not intact:
            raise TsedgeError(
                f"{folder / name} is damaged: it does not match the checksum in {RECORD}. "
                "Copy the run again, or train again"
            )
        tensor_files[name] = content
    return record, tensor_files


def read_record(folder: Path) -> Record:
    """The record of a run that is not damaged."""
    return read_run(folder)[0]


def read_record_alone(folder: Path) -> Record:
    """The record, whatever state the weights are in. It is enough to repeat the training."""
    return _parse(folder)[0]


def _parse(folder: Path) -> tuple[Record, dict[str, str]]:
    path = folder / RECORD
    if not folder.exists():
        raise TsedgeError(f"{folder}: no such run folder")
    if not path.is_file() and (folder / WORK_FOLDER).is_dir():
        raise TsedgeError(f"{folder} holds no finished run; if its training has stopped, the same command resumes it")
    if not path.is_file():
        raise TsedgeError(f"{folder} is no run folder: it has no {RECORD}")
    fields = migrations.record_fields(stored_fields(path.read_bytes(), path, FORMAT))
    checksums = from_stored(dict[str, str], fields.pop(_CHECKSUMS, {}), path)
    record = from_stored(Record, fields | dict.fromkeys(_SCORES), path)
    check_format(record.card.format, f"the model card in {path}", CARD_FORMAT)
    scores_type = task_of(record.card).scores_type
    validation, test = (
        None if fields.get(key) is None else from_stored(scores_type, fields[key], path) for key in _SCORES
    )
    return dataclasses.replace(record, validation=validation, test=test), checksums


def _fits_model_id(weights: bytes, card: Card) -> bool:
    """Format 1 has no checksums, but its model id is a hash of the weights file and of the labels' `repr`."""
    # How `repr` writes a recent character depends on the Python that trained, so the id of such labels proves nothing.
    if any(unicodedata.ucd_3_2_0.category(character) == "Cn" for character in "".join(card.labels)):
        return True
    return model_id(weights, card.labels) == card.model_id
