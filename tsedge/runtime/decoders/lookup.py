"""Finds the decoder for a model card."""

from tsedge.runtime.decoders.base import Decoder
from tsedge.runtime.decoders.classes import ClassDecoder
from tsedge.runtime.decoders.prototypes import PrototypeDecoder
from tsedge.storage.card import CLASSIFICATION, EMBEDDING_TASK, Card

# A device with one of these never looks for plugins.
_BUILT_IN: dict[str, type[Decoder]] = {CLASSIFICATION: ClassDecoder, EMBEDDING_TASK: PrototypeDecoder}


def decoder_for(card: Card) -> Decoder:
    """A card only names its task, so opening a file runs no code but that of installed plugins."""
    if card.task in _BUILT_IN:
        return _BUILT_IN[card.task](card)

    from tsedge.plugin.method import installed, task_part
    from tsedge.plugin.specs import TaskSpec

    decoder: Decoder = installed(TaskSpec, task_part(card)).load_decoder()(card)
    return decoder
