"""Representations and their settings."""

from dataclasses import dataclass
from typing import Literal

from tsedge.plugin.hooks import hookimpl
from tsedge.plugin.settings import setting
from tsedge.plugin.specs import RepresentationSpec


@dataclass(frozen=True)
class GridSettings:
    m: int | None = setting(None, "rows (value bands); auto is 28, or grid-1nn's search", 1, 256)
    n: int | None = setting(None, "columns (time bins); auto as for m", 1, 256)


@dataclass(frozen=True)
class LshSettings:
    sample_hashes: int = setting(32, "hashes of each sample", 1, 1024)
    patch_hashes: int = setting(128, "hashes of each patch", 2, 4096)
    patch: int | None = setting(None, "samples in a patch; auto is an eighth of the window", 1, 4096)
    patch_stride: int | None = setting(None, "samples between patches; auto is half a patch", 1, 4096)
    width: int = setting(64, "size of a token", 1, 1024)
    projection: Literal["gaussian", "uniform"] = setting("gaussian", "uniform is the original's all-positive hash")
    bucket: float = setting(0.1, "width of a hash bucket, in standard deviations", 1e-3, 100)
    contrastive: bool = setting(True, "train the embedding by triplet loss first")


@hookimpl
def tsedge_representations() -> list[RepresentationSpec]:
    return [
        RepresentationSpec("series", "The samples, each channel standardised", f"{__name__}.series:Series"),
        RepresentationSpec(
            "grid",
            "Counts of samples in an m×n grid, a plane per channel",
            f"{__name__}.grid:Grid",
            GridSettings,
            "image",
        ),
        RepresentationSpec(
            "lsh", "Tokens from locality-sensitive hashes of patches", f"{__name__}.lsh:Lsh", LshSettings, "tokens"
        ),
    ]
