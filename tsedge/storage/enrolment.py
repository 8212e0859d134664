"""Classes taught after training. They live in a file beside the model, which itself never changes."""

import json
import logging
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tsedge import limits
from tsedge.arrays import Array
from tsedge.errors import TsedgeError, quoted
from tsedge.storage.card import Card
from tsedge.storage.files import real_path, replace_files
from tsedge.storage.json_fields import from_stored, stored_fields
from tsedge.storage.locks import taking_turns

FORMAT = 2
SUFFIX = ".enrolled.json"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EnrolledClass:
    embeddings: Array  # of its examples
    faults: tuple[str, ...] = ()  # that its examples show, as a class far louder than any in training does


Enrolled = dict[str, EnrolledClass]  # by label


@dataclass(frozen=True)
class _Stored:
    """What an enrolment file holds."""

    format: int
    model_id: str
    classes: dict[str, Any]  # for each label, a list of embeddings
    faults: dict[str, tuple[str, ...]] = field(default_factory=dict)  # for each label, those that its examples show


def _stem(model: Path) -> str:
    return model.name.removesuffix(".onnx").removesuffix(".stream")


def path_for(model: Path, card: Card) -> Path:
    """The id in the name keeps one model's enrolments from those of a model that took its place."""
    return model.with_name(f"{_stem(model)}.{card.model_id}{SUFFIX}")


def files_beside(model: Path) -> list[Path]:
    """The enrolments of this model, and of every model that had its name."""
    pattern = re.compile(rf"{re.escape(_stem(model))}\.[^.]+{re.escape(SUFFIX)}")
    return sorted(path for path in model.parent.glob(f"*{SUFFIX}") if pattern.fullmatch(path.name))


def warn_of_others(model: Path, card: Card) -> None:
    """Where a model has no enrolment, say so of any that a model before it left."""
    if not path_for(model, card).exists():
        for other in files_beside(model):
            log.warning("%s belongs to another model and is not used; enrol its classes again", other)


def warn_of_run_folder(folder: Path) -> None:
    """For work on a run, which knows nothing of what was enrolled for the exported models in its folder."""
    if any(folder.glob(f"*{SUFFIX}")):
        log.warning("the enrolled classes are left out, since %s is a run folder; give its exported model", folder)


def read(model: Path, card: Card) -> Enrolled:
    path = path_for(model, card)
    return parse(path.read_bytes(), card, path) if path.exists() else {}


def parse(text: str | bytes, card: Card, origin: object) -> Enrolled:
    stored = from_stored(_Stored, stored_fields(text, origin, FORMAT), origin)
    if stored.model_id != card.model_id:
        raise TsedgeError(f"{origin} is damaged: it names the model {stored.model_id}, not {card.model_id}")
    return {
        label: EnrolledClass(_embeddings(rows, card, origin), stored.faults.get(label, ()))
        for label, rows in stored.classes.items()
    }


def _embeddings(rows: Any, card: Card, origin: object) -> Array:
    try:
        embeddings = np.array(rows, np.float32)
    except (ValueError, TypeError) as error:
        raise TsedgeError(f"{origin} is damaged: {error}") from None
    if embeddings.shape[1:] != (len(card.prototypes[0]),) or not np.isfinite(embeddings).all():
        raise TsedgeError(f"{origin} is damaged: its embeddings do not fit the model")
    return embeddings


def add(model: Path, card: Card, label: str, embeddings: Array, faults: Iterable[str] = ()) -> Path:
    """Add examples to an enrolled class, which is new or keeps its earlier ones."""
    with _turn(model, card):
        enrolled = read(model, card)
        earlier = enrolled.get(label, EnrolledClass(embeddings[:0]))
        all_faults = tuple(sorted({*earlier.faults, *faults}))
        enrolled[label] = EnrolledClass(np.concatenate([earlier.embeddings, embeddings]), all_faults)
        limits.check("classes", len(card.labels) + len(enrolled), limits.CLASSES)
        return _write(model, card, enrolled)


def remove(model: Path, card: Card, label: str) -> Path:
    with _turn(model, card):
        enrolled = read(model, card)
        if enrolled.pop(label, None) is None:
            raise TsedgeError(f"{quoted(label)} is not enrolled; enrolled are: {', '.join(enrolled) or 'none'}")
        return _write(model, card, enrolled)


def _turn(model: Path, card: Card) -> AbstractContextManager[None]:
    """Held from reading to writing, so that enrolments made at the same time are all kept."""
    return taking_turns(real_path(path_for(model, card)).parent)


def to_json(enrolled: Enrolled, card: Card) -> str:
    classes = {label: one.embeddings.tolist() for label, one in enrolled.items()}
    faults = {label: one.faults for label, one in enrolled.items() if one.faults}
    stored = _Stored(format=FORMAT, model_id=card.model_id, classes=classes, faults=faults)
    return json.dumps(vars(stored), allow_nan=False)


def _write(model: Path, card: Card, enrolled: Enrolled) -> Path:
    path = path_for(model, card)
    replace_files({path: to_json(enrolled, card).encode()})
    return path
