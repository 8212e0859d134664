"""The triplet loss (Schroff et al. 2015), for embeddings and for tokens."""

from typing import Literal

import torch
from torch import Tensor

Mining = Literal["semi-hard", "hard"]


def triplet_loss(embeddings: Tensor, targets: Tensor, margin: float, mining: Mining = "semi-hard") -> Tensor:
    """The mean hinge on squared distances, over all anchor-positive pairs of a batch.

    `embeddings` is (batch, width), or (batch, tokens, width), where tokens at the same position are compared.
    Each pair takes the nearest negative ("hard"), or the nearest one beyond the positive and, failing that,
    the farthest ("semi-hard"). A batch without any triplet gives 0.
    """
    x = embeddings.float()
    x = x[None] if x.ndim == 2 else x.transpose(0, 1)
    norms = x.square().sum(dim=2)
    distances = norms[:, :, None] + norms[:, None] - 2 * x @ x.transpose(1, 2)  # (tokens, anchor, other)
    same = targets[:, None] == targets
    negatives = (~same).sum(dim=1, keepdim=True)
    pairs = same & ~torch.eye(len(targets), dtype=torch.bool, device=x.device) & (negatives > 0)
    ranked = distances.masked_fill(same, 1e9).sort(dim=2).values
    if mining == "hard":
        negative = ranked[..., :1]
    else:
        beyond = torch.searchsorted(ranked.detach(), distances.detach(), right=True)
        negative = ranked.gather(2, torch.minimum(beyond, (negatives - 1).clamp(min=0)))
    return ((distances - negative + margin).relu() * pairs).sum() / (len(x) * pairs.sum().clamp(min=1))
