"""What a model is trained to answer. `base.py` has the seam, and each folder one task."""

from typing import TYPE_CHECKING

from tsedge.plugin.hooks import hookimpl
from tsedge.plugin.method import DEFAULT_MODEL, Part, resolve, task_part
from tsedge.plugin.specs import TaskSpec
from tsedge.storage.card import CLASSIFICATION, EMBEDDING_TASK, Card

if TYPE_CHECKING:  # every command that looks for plugins imports this file
    from tsedge.tasks.base import Task


@hookimpl
def tsedge_tasks() -> list[TaskSpec]:
    return [
        TaskSpec(
            CLASSIFICATION,
            "A class for each window (the default)",
            f"{__name__}.classification.task:Classification",
            decoder="tsedge.runtime.decoders.classes:ClassDecoder",
            model=DEFAULT_MODEL,
        ),
        TaskSpec(
            EMBEDDING_TASK,
            "Classification that rejects unknown input and enrols classes",
            f"{__name__}.embedding.task:Embedding",
            decoder="tsedge.runtime.decoders.prototypes:PrototypeDecoder",
            model="edge-embedder",
            refines=CLASSIFICATION,
        ),
    ]


def make_task(part: Part) -> "Task":
    kind, settings = resolve(TaskSpec, part)
    task: Task = kind(settings)
    return task


def task_of(card: Card) -> "Task":
    return make_task(task_part(card))
