"""Classes taught after training. They live in a file beside the model, which itself never changes."""

import glob
import json
import logging
from pathlib import Path

import numpy as np

from tsedge.errors import TsedgeError
from tsedge.files import replace_files
from tsedge.runtime.card import Card, versioned
from tsedge.samples import Array, limits

FORMAT = 1
Enrolled = dict[str, Array]  # label to the embeddings of its examples

log = logging.getLogger(__name__)


def _stem(model: Path) -> str:
    return model.name.removesuffix(".onnx").removesuffix(".stream")


def path_for(model: Path, card: Card) -> Path:
    """The id in the name keeps one model's enrolments from those of a model that took its place."""
    return model.with_name(f"{_stem(model)}.{card.model_id}.enrolled.json")


def read(model: Path, card: Card) -> Enrolled:
    path = path_for(model, card)
    if not card.prototypes or not path.exists():
        for other in model.parent.glob(f"{glob.escape(_stem(model))}.{'?' * len(card.model_id)}.enrolled.json"):
            log.warning("%s belongs to another model and is not used; enrol its classes again", other)
        return {}
    fields = versioned(path.read_bytes(), path, FORMAT)
    try:
        enrolled = {label: np.array(rows, np.float32) for label, rows in fields["classes"].items()}
        fits = all(
            rows.shape[1:] == (len(card.prototypes[0]),) and np.isfinite(rows).all() for rows in enrolled.values()
        )
        if fields["model_id"] != card.model_id or not fits:
            raise ValueError("it does not fit the model")
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise TsedgeError(f"{path} is damaged: {error}") from None
    return enrolled


def check(card: Card, label: str) -> None:
    if not card.prototypes:
        raise TsedgeError("only an embedding model can be taught classes; train with --model edge-embedder or siamese")
    if label in card.labels:
        raise TsedgeError(f"{label!r} is one of the model's trained classes; train again to change it")
    if not label.strip():
        raise TsedgeError("the new class needs a name")


def add(model: Path, card: Card, label: str, embeddings: Array) -> Path:
    """Add examples to an enrolled class, which is new or keeps its earlier ones. The label has passed `check`."""
    enrolled = read(model, card)
    enrolled[label] = np.concatenate([enrolled.get(label, embeddings[:0]), embeddings])
    limits.check("classes", len(card.labels) + len(enrolled), limits.CLASSES)
    return _write(model, card, enrolled)


def remove(model: Path, card: Card, label: str) -> Path:
    enrolled = read(model, card)
    if enrolled.pop(label, None) is None:
        raise TsedgeError(f"{label!r} is not enrolled; enrolled are: {', '.join(enrolled) or 'none'}")
    return _write(model, card, enrolled)


def _write(model: Path, card: Card, enrolled: Enrolled) -> Path:
    classes = {label: rows.tolist() for label, rows in enrolled.items()}
    text = json.dumps({"format": FORMAT, "model_id": card.model_id, "classes": classes}, allow_nan=False)
    path = path_for(model, card)
    replace_files({path: text.encode()})
    return path
