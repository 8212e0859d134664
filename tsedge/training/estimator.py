"""tsedge as a scikit-learn classifier."""

from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from tsedge.arrays import Array
from tsedge.data.recordings import label_key
from tsedge.errors import TsedgeError
from tsedge.evaluating import windows_to_predict
from tsedge.exporting import Exported, export
from tsedge.plugin.specs import DEFAULT_MODEL
from tsedge.read_options import ReadOptions
from tsedge.runs.config import Config
from tsedge.storage.card import CLASSIFICATION
from tsedge.training.api import load_data
from tsedge.training.pipeline import fit_without_scores

_SETTING = "settings__"  # what scikit-learn puts before a nested parameter


class TsedgeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Any model plugin, on arrays (cases, channels, time) or (cases, time).

    A parameter grid names a setting as `settings__kernels`. After `fit`, `run_` is the trained run.
    """

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        representation: str | None = None,
        settings: dict[str, Any] | None = None,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.model = model
        self.representation = representation
        self.settings = settings
        self.seed = seed
        self.device = device

    def set_params(self, **params: Any) -> "TsedgeClassifier":
        own = {name: value for name, value in params.items() if not name.startswith(_SETTING)}
        settings = {name.removeprefix(_SETTING): value for name, value in params.items() if name not in own}
        super().set_params(**own)
        if settings:
            self.settings = (self.settings or {}) | settings
        return self

    def fit(self, X: Any, y: Any, groups: Any = None) -> "TsedgeClassifier":
        """Cases of one group are held out together where the model chooses or calibrates anything."""
        check_classification_targets(y)
        options = {name: value for name, value in self.get_params().items() if name != "device"}
        config = Config(task=CLASSIFICATION).updated(options)
        self.classes_ = np.unique(y)
        dataset, _ = load_data(config, (X, y, groups))
        if len(dataset.corpus.labels) != len(self.classes_):
            raise TsedgeError("y holds labels that are empty or NaN, or that differ only in spelling")
        self.run_ = fit_without_scores(config, dataset, self.device)
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        keys = list(map(label_key, self.run_.labels))
        windows = windows_to_predict(self.run_, (X,), ReadOptions())
        order = [keys.index(label_key(label)) for label in self.classes_.astype(str)]
        return self.run_.predictor.outputs(windows)["probabilities"][:, order].astype(np.float64)

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def export(self, output: str | PathLike[str], **options: Any) -> Exported:
        """Write the ONNX files, as `tsedge.export` does."""
        check_is_fitted(self)
        return export(self.run_, output, **options)
