"""Finds the task of a run or of a model card."""

from tsedge.errors import TsedgeError
from tsedge.plugin.method import Part, resolve, task_part
from tsedge.plugin.specs import TaskSpec
from tsedge.storage.card import Card
from tsedge.tasks.base import Task


def make_task(part: Part) -> Task:
    kind, settings = resolve(TaskSpec, part)
    if not hasattr(kind, "scores_type"):
        raise TsedgeError(f"the task {part.name} must set scores_type, to the class that its score returns")
    task: Task = kind(settings)
    return task


def task_of(card: Card) -> Task:
    return make_task(task_part(card))
