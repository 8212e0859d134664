"""The settings of siamese."""

from dataclasses import dataclass
from typing import Literal

from tsedge.plugin.settings import Recipe, setting, warp_setting


@dataclass(frozen=True)
class SiameseSettings(Recipe):
    warp: float = warp_setting(0.03)
    encoder: str = setting("cnn", "the model whose body is the encoder")
    width: int = setting(32, "size of the embedding", low=2, high=4096)
    invented: int = setting(1, "scrambled copies of each batch, as further classes to keep apart", low=0, high=8)
    margin: float = setting(0.5, "of the triplet loss, on squared distances", low=1e-3, high=4)
    mining: Literal["semi-hard", "hard"] = setting("semi-hard", "which negative each pair takes")
