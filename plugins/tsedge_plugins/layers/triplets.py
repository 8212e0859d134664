"""The triplet loss (Schroff et al. 2015), for embeddings and for tokens."""

from typing import Literal

import torch
from torch import Tensor

Mining = Literal["semi-hard", "hard"]

_FAR = 1e9  # a squared distance that sorts after every real one
_MIN_BATCH_SIZE = 32
_BATCH_WINDOWS_PER_CLASS = 3


def triplet_batch_size(classes: int) -> int:
    """A size at which most windows find another of their class in the batch."""
    return max(_MIN_BATCH_SIZE, _BATCH_WINDOWS_PER_CLASS * classes)


def triplet_loss(embeddings: Tensor, targets: Tensor, margin: float, mining: Mining = "semi-hard") -> Tensor:
    """The mean hinge on squared distances, over all anchor-positive pairs of a batch.

    `embeddings` is (batch, width), or (batch, tokens, width), where tokens at the same position are compared.
    Each pair takes the nearest negative ("hard"), or the nearest one beyond the positive and, failing that,
    the farthest ("semi-hard"). A batch without any triplet gives 0.

    Pairs are masked, not picked out, so that no shape depends on the targets and a CUDA graph can replay this.
    """
    x = embeddings.float()
    x = x[None] if x.ndim == 2 else x.transpose(0, 1)  # (tokens, batch, width)
    distances = _squared_distances(x)  # (tokens, anchor, other)

    same_class = targets[:, None] == targets  # (anchor, other)
    is_anchor_itself = torch.eye(len(targets), dtype=torch.bool, device=x.device)
    negative_counts = (~same_class).sum(dim=1, keepdim=True)  # (anchor, 1)
    is_pair = same_class & ~is_anchor_itself & (negative_counts > 0)

    to_sorted_negatives = distances.masked_fill(same_class, _FAR).sort(dim=2).values  # the nearest first
    if mining == "hard":
        to_negative = to_sorted_negatives[..., :1]
    else:
        first_beyond_positive = torch.searchsorted(to_sorted_negatives.detach(), distances.detach(), right=True)
        farthest = (negative_counts - 1).clamp(min=0)
        to_negative = to_sorted_negatives.gather(2, torch.minimum(first_beyond_positive, farthest))

    hinges = (distances - to_negative + margin).relu()
    triplet_count = len(x) * is_pair.sum().clamp(min=1)
    return (hinges * is_pair).sum() / triplet_count


def _squared_distances(x: Tensor) -> Tensor:
    """(tokens, batch, width) to (tokens, batch, batch)."""
    squared_norms = x.square().sum(dim=2)
    return squared_norms[:, :, None] + squared_norms[:, None] - 2 * x @ x.transpose(1, 2)
