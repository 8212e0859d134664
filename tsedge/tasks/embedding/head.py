"""The end of an embedder's graph."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from tsedge.errors import TsedgeError
from tsedge.plugin.model import Model
from tsedge.storage.card import Card
from tsedge.storage.tensor_names import EMBEDDING, LOGITS, PROBABILITIES, PROTOTYPES
from tsedge.tasks.classification.head import ClassHead
from tsedge.tasks.embedding.embedder import Embedder, prototype_logits


class PrototypeHead(ClassHead):
    """The prototypes are an input of the graph, so that a device can add enrolled classes to them."""

    def __init__(self, card: Card, model_kind: type[Model]) -> None:
        super().__init__(card, model_kind)
        if not issubclass(model_kind, Embedder):
            raise TsedgeError(f"a model for the task {card.task} must be a subclass of tsedge.Embedder")

    def forward(self, model: Any, x: Tensor, *inputs: Tensor) -> dict[str, Tensor]:
        embedding = model.embed(x)
        prototypes = inputs[0] if inputs else model.prototypes
        logits = self.calibrated(prototype_logits(embedding, prototypes))
        return {PROBABILITIES: logits.softmax(dim=1), EMBEDDING: embedding, LOGITS: logits}

    def graph_inputs(self, model: Model) -> Mapping[str, Tensor]:
        return {PROTOTYPES: model.get_buffer("prototypes")}

    def open_axes(self) -> Mapping[str, Mapping[int, str]]:
        return {PROTOTYPES: {0: "classes"}, PROBABILITIES: {1: "classes"}, LOGITS: {1: "classes"}}
