"""From sensor recordings to a classifier that streams on a small device.

Names are imported when first used, so that the command starts fast and a device never loads torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tsedge import process

process.set_environment()

if TYPE_CHECKING:
    from tsedge.enrolling import enroll as enroll
    from tsedge.errors import TsedgeError as TsedgeError
    from tsedge.evaluating import evaluate as evaluate
    from tsedge.exporting import export as export
    from tsedge.plugin.head import Head as Head
    from tsedge.plugin.hooks import hookimpl as hookimpl
    from tsedge.plugin.keras_model import KerasModel as KerasModel
    from tsedge.plugin.model import Model as Model
    from tsedge.plugin.model import Network as Network
    from tsedge.plugin.representation import Representation as Representation
    from tsedge.plugin.settings import Recipe as Recipe
    from tsedge.plugin.settings import setting as setting
    from tsedge.plugin.specs import ImporterSpec as ImporterSpec
    from tsedge.plugin.specs import ModelSpec as ModelSpec
    from tsedge.plugin.specs import ReaderSpec as ReaderSpec
    from tsedge.plugin.specs import RepresentationSpec as RepresentationSpec
    from tsedge.plugin.specs import SourceSpec as SourceSpec
    from tsedge.plugin.specs import StreamingRuleSpec as StreamingRuleSpec
    from tsedge.plugin.specs import TargetSpec as TargetSpec
    from tsedge.plugin.specs import TaskSpec as TaskSpec
    from tsedge.runs.run import load_run as load_run
    from tsedge.runtime.decision import Decision as Decision
    from tsedge.runtime.decoders.base import Decoder as Decoder
    from tsedge.runtime.model import load as load
    from tsedge.searching.api import search as search
    from tsedge.tasks.base import Task as Task
    from tsedge.tasks.embedding.embedder import Embedder as Embedder
    from tsedge.tasks.scores import Scores as Scores
    from tsedge.training.api import train as train
    from tsedge.training.estimator import TsedgeClassifier as TsedgeClassifier

_HOMES = {
    "enrolling": ["enroll"],
    "errors": ["TsedgeError"],
    "evaluating": ["evaluate"],
    "exporting": ["export"],
    "plugin.hooks": ["hookimpl"],
    "runtime.model": ["load"],
    "plugin.settings": ["Recipe", "setting"],
    "plugin.specs": [
        "ImporterSpec",
        "ModelSpec",
        "ReaderSpec",
        "RepresentationSpec",
        "SourceSpec",
        "StreamingRuleSpec",
        "TargetSpec",
        "TaskSpec",
    ],
    "training.api": ["train"],
    "training.estimator": ["TsedgeClassifier"],
    "plugin.keras_model": ["KerasModel"],
    "plugin.model": ["Model", "Network"],
    "plugin.representation": ["Representation"],
    "tasks.base": ["Task"],
    "tasks.scores": ["Scores"],
    "tasks.embedding.embedder": ["Embedder"],
    "plugin.head": ["Head"],
    "runtime.decision": ["Decision"],
    "runtime.decoders.base": ["Decoder"],
    "runs.run": ["load_run"],
    "searching.api": ["search"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"tsedge.{home}"), name)
    raise AttributeError(f"module 'tsedge' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _HOMES.values() for name in names)
