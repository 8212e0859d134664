"""Models and their settings."""

from dataclasses import dataclass
from typing import Any, Literal

from tsedge.plugin.hooks import hookimpl
from tsedge.plugin.settings import Recipe, setting, warp_setting
from tsedge.plugin.specs import ANY_TASK, ModelSpec


@dataclass(frozen=True)
class RocketSettings:
    kernels: int = setting(
        1920, "random kernels: size and time against accuracy", 12, 32_768, search=(160, 480, 1920, 7680)
    )


@dataclass(frozen=True)
class DisjointSettings(Recipe):
    depth: Literal[2, 3, 4] = setting(2, "1+1D blocks", search=(2, 3))
    head: Literal["linear", "dense"] = setting("linear", "dense adds the paper's layer of 128 units")
    filters: int = setting(64, "temporal and spatial filters of a block", 1, 512, search=(16, 32, 64))
    wiring: Literal["intended", "shipped"] = setting(
        "intended", "shipped lacks the third temporal step, as the original does"
    )


@dataclass(frozen=True)
class NeighbourSettings:
    metric: Literal["gmed", "gmdtw"] = setting("gmed", "distance between grids", search=("gmed", "gmdtw"))
    warp: Literal["rows", "columns"] = setting("rows", "the axis that gmdtw warps; the published figures are for rows")
    neighbours: int = setting(2000, "the most training windows that are kept", 2, 1_000_000)


@dataclass(frozen=True)
class CnnSettings(Recipe):
    normalise: bool = setting(False, "batch normalisation and leaky ReLU after each convolution")


@dataclass(frozen=True)
class SiameseSettings(Recipe):
    warp: float = warp_setting(0.03)
    encoder: str = setting("cnn", "the model whose body is the encoder")
    width: int = setting(32, "size of the embedding", 2, 4096)
    invented: int = setting(1, "scrambled copies of each batch, as further classes to keep apart", 0, 8)
    margin: float = setting(0.5, "of the triplet loss, on squared distances", 1e-3, 4)
    mining: Literal["semi-hard", "hard"] = setting("semi-hard", "which negative each pair takes")


@dataclass(frozen=True)
class AttentionSettings(Recipe):
    warp: float = warp_setting(0.12)
    layers: int = setting(2, "transformer layers", 1, 24, search=(1, 2))
    heads: int = setting(4, "attention heads", 1, 64)
    head_size: int = setting(16, "size of a head", 1, 1024)
    feed_forward: int = setting(128, "hidden units of a layer", 1, 8192)
    dropout: float = setting(0.1, "dropout rate", 0, 0.9)


def _model(name: str, summary: str, target: str, settings: type = Recipe, **more: Any) -> ModelSpec:
    if target.startswith(("convnets.", "images.cnn")):
        more["tasks"] = ("classification", ANY_TASK)
    return ModelSpec(name, summary, f"{__name__}.{target}", settings, **more)


@hookimpl
def tsedge_models() -> list[ModelSpec]:
    image = {"accepts": ("image",), "representation": "grid"}
    return [
        _model(
            "edge-rocket",
            "Random dilated kernels and a ridge head (the default)",
            "rocket.edge_rocket:EdgeRocket",
            RocketSettings,
        ),
        _model(
            "edge-embedder",
            "edge-rocket as an embedder; rejects unknown input and enrols classes",
            "rocket.edge_embedder:EdgeEmbedder",
            RocketSettings,
            tasks=("embedding",),
        ),
        _model(
            "disjoint-cnn",
            "Disjoint-CNN: temporal, then spatial convolutions",
            "convnets.disjoint:DisjointCnn",
            DisjointSettings,
        ),
        _model("disjoint-fcn", "FCN of 1+1D blocks", "convnets.disjoint:DisjointFcn"),
        _model("disjoint-resnet", "ResNet of 1+1D blocks", "convnets.resnet:DisjointResNet"),
        _model("fcn", "Fully convolutional network", "convnets.fcn:Fcn"),
        _model("resnet", "Three residual units", "convnets.resnet:ResNet"),
        _model("mlstm-fcn", "FCN with squeeze-and-excite, beside an LSTM", "convnets.mlstm_fcn:MlstmFcn"),
        _model("mc-cnn", "Multi-channel CNN with a flattened head", "convnets.mc_cnn:McCnn"),
        _model("t-cnn", "Disjoint-CNN's temporal step alone", "convnets.ablations:TemporalCnn"),
        _model("s-cnn", "Disjoint-CNN's spatial step alone", "convnets.ablations:SpatialCnn"),
        _model("st-cnn", "A spatial step, then an ordinary convolution", "convnets.ablations:SpatioTemporalCnn"),
        _model(
            "grid-1nn", "Nearest neighbour among grids", "images.grid_1nn:GridNeighbour", NeighbourSettings, **image
        ),
        _model("cnn", "Two convolutions on an image", "images.cnn:Cnn", CnnSettings, **image),
        _model(
            "siamese",
            "Triplet-loss embedder; rejects unknown input and enrols classes",
            "siamese.embedder:Siamese",
            SiameseSettings,
            wraps="encoder",
            tasks=("embedding",),
            **image,
        ),
        _model(
            "attention",
            "Transformer on tokens",
            "attention.transformer:Attention",
            AttentionSettings,
            accepts=("tokens",),
            representation="lsh",
        ),
    ]
