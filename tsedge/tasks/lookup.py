"""Finds the task of a run or of a model card."""

from tsedge.plugin.method import Part, resolve, task_part
from tsedge.plugin.specs import TaskSpec
from tsedge.storage.card import Card
from tsedge.tasks.base import Task


def make_task(part: Part) -> Task:
    kind, settings = resolve(TaskSpec, part)
    task: Task = kind(settings)
    return task


def task_of(card: Card) -> Task:
    return make_task(task_part(card))
