"""The list of built-in representations, and their settings. Every command may import it, so it imports no torch."""

from dataclasses import dataclass
from typing import Literal

from tsedge.plugin.hooks import hookimpl
from tsedge.plugin.settings import setting
from tsedge.plugin.specs import RepresentationSpec


@dataclass(frozen=True)
class GridSettings:
    m: int | None = setting(None, "rows (value bands); auto is 28, or grid-1nn's search", low=1, high=256)
    n: int | None = setting(None, "columns (time bins); auto as for m", low=1, high=256)


@dataclass(frozen=True)
class LshSettings:
    sample_hashes: int = setting(32, "hashes of each sample", low=1, high=1024)
    patch_hashes: int = setting(128, "hashes of each patch", low=2, high=4096)
    patch: int | None = setting(None, "samples in a patch; auto is an eighth of the window", low=1, high=4096)
    patch_stride: int | None = setting(None, "samples between patches; auto is half a patch", low=1, high=4096)
    width: int = setting(64, "size of a token", low=1, high=1024)
    projection: Literal["gaussian", "uniform"] = setting("gaussian", "uniform is the original's all-positive hash")
    bucket: float = setting(0.1, "width of a hash bucket, in standard deviations", low=1e-3, high=100)
    contrastive: bool = setting(True, "train the embedding by triplet loss first")


@hookimpl
def tsedge_representations() -> list[RepresentationSpec]:
    return [
        RepresentationSpec(
            name="series",
            summary="The samples, each channel standardised",
            target="tsedge_plugins.representations.series:Series",
            yields="series",
        ),
        RepresentationSpec(
            name="grid",
            summary="Counts of samples in an m×n grid, a plane per channel",
            target="tsedge_plugins.representations.grid:Grid",
            settings=GridSettings,
            yields="image",
        ),
        RepresentationSpec(
            name="lsh",
            summary="Tokens from locality-sensitive hashes of patches",
            target="tsedge_plugins.representations.lsh:Lsh",
            settings=LshSettings,
            yields="tokens",
        ),
    ]
