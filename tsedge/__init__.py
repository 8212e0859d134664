"""From sensor recordings to a classifier that streams on a small device.

Names are imported when first used, so that the command starts fast and a device never loads torch.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, when onnxruntime is first imported
# With OpenMP's long default spin, training is over ten times slower as soon as anything else uses a core.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")

if TYPE_CHECKING:
    from tsedge.enrolling import enroll as enroll
    from tsedge.errors import TsedgeError as TsedgeError
    from tsedge.evaluation.scoring import evaluate as evaluate
    from tsedge.exporting import export as export
    from tsedge.hookspecs import hookimpl as hookimpl
    from tsedge.runtime.model import load as load
    from tsedge.settings import Recipe as Recipe
    from tsedge.settings import setting as setting
    from tsedge.specs import ExporterSpec as ExporterSpec
    from tsedge.specs import ModelSpec as ModelSpec
    from tsedge.specs import ReaderSpec as ReaderSpec
    from tsedge.specs import RepresentationSpec as RepresentationSpec
    from tsedge.specs import SourceSpec as SourceSpec
    from tsedge.training.api import train as train
    from tsedge.training.estimator import TsedgeClassifier as TsedgeClassifier
    from tsedge.training.keras_model import KerasModel as KerasModel
    from tsedge.training.modules import Model as Model
    from tsedge.training.modules import Network as Network
    from tsedge.training.modules import Representation as Representation
    from tsedge.training.run import load_run as load_run
    from tsedge.training.search import search as search

_HOMES = {
    "enrolling": ["enroll"],
    "errors": ["TsedgeError"],
    "evaluation.scoring": ["evaluate"],
    "exporting": ["export"],
    "hookspecs": ["hookimpl"],
    "runtime.model": ["load"],
    "settings": ["Recipe", "setting"],
    "specs": ["ExporterSpec", "ModelSpec", "ReaderSpec", "RepresentationSpec", "SourceSpec"],
    "training.api": ["train"],
    "training.estimator": ["TsedgeClassifier"],
    "training.keras_model": ["KerasModel"],
    "training.modules": ["Model", "Network", "Representation"],
    "training.run": ["load_run"],
    "training.search": ["search"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"tsedge.{home}"), name)
    raise AttributeError(f"module 'tsedge' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _HOMES.values() for name in names)
