"""The end of a classifier's graph, and its loss."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tsedge.errors import TsedgeError
from tsedge.plugin.head import Head, Loss
from tsedge.plugin.model import Model
from tsedge.plugin.settings import LABEL_SMOOTHING
from tsedge.plugin.trainer import Examples
from tsedge.storage.card import Card
from tsedge.storage.tensor_names import LOGITS, PROBABILITIES


class ClassHead(Head):
    loss_name = "cross-entropy"
    inverse_temperature: Tensor  # the calibration: a factor on the logits

    def __init__(self, card: Card, model_kind: type[Model]) -> None:
        super().__init__(card, model_kind)
        self._model_is_calibrated = model_kind.calibrated
        self.register_buffer("inverse_temperature", torch.ones(()))

    def forward(self, model: Any, x: Tensor, *inputs: Tensor) -> dict[str, Tensor]:
        logits = self.calibrated(model(x))
        if logits.shape[1:] != (len(self.card.labels),):
            raise TsedgeError(
                f"{self.card.model} must give logits of shape (batch, {len(self.card.labels)}), "
                f"but gives {tuple(logits.shape)}"
            )
        return {PROBABILITIES: logits.softmax(dim=1), LOGITS: logits}

    def calibrated(self, logits: Tensor) -> Tensor:
        return logits if self._model_is_calibrated else logits * self.inverse_temperature

    def loss(self, data: Examples) -> Loss:
        """The cross-entropy, with label smoothing and rare classes weighted up."""
        weights = data.class_weights()

        def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
            each = functional.cross_entropy(logits, targets, reduction="none", label_smoothing=LABEL_SMOOTHING)
            return (each * weights[targets]).mean()

        return cross_entropy
