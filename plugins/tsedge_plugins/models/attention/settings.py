"""The settings of attention."""

from dataclasses import dataclass

from tsedge.plugin.settings import Recipe, setting, warp_setting


@dataclass(frozen=True)
class AttentionSettings(Recipe):
    warp: float = warp_setting(0.12)
    layers: int = setting(2, "transformer layers", low=1, high=24, search=(1, 2))
    heads: int = setting(4, "attention heads", low=1, high=64)
    head_size: int = setting(16, "size of a head", low=1, high=1024)
    feed_forward: int = setting(128, "hidden units of a layer", low=1, high=8192)
    dropout: float = setting(0.1, "dropout rate", low=0, high=0.9)
