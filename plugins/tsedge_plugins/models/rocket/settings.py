"""The settings of edge-rocket and edge-embedder."""

from dataclasses import dataclass

from tsedge.plugin.settings import setting

DEFAULT_KERNELS = 1920


@dataclass(frozen=True)
class RocketSettings:
    kernels: int = setting(
        DEFAULT_KERNELS,
        "random kernels: size and time against accuracy",
        low=12,
        high=32_768,
        search=(160, 480, 1920, 7680),
        search_small=(24, 48, 96, 160, 200, 240, 320),
    )
