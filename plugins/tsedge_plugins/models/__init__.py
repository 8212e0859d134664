"""The list of built-in models. Each lies in a folder, with its settings in that folder's `settings.py`.

Every command may import this module and those settings, so they import no torch, and name each model's class as text.
"""

from tsedge.plugin.hooks import hookimpl
from tsedge.plugin.settings import Recipe
from tsedge.plugin.specs import ANY_TASK, ModelSpec
from tsedge_plugins.models.attention.settings import AttentionSettings
from tsedge_plugins.models.convnets.settings import DisjointSettings
from tsedge_plugins.models.images.settings import CnnSettings, NeighbourSettings
from tsedge_plugins.models.rocket.settings import RocketSettings
from tsedge_plugins.models.siamese.settings import SiameseSettings


@hookimpl
def tsedge_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="edge-rocket",
            summary="Random dilated kernels and a ridge head (the default)",
            target="tsedge_plugins.models.rocket.edge_rocket:EdgeRocket",
            settings=RocketSettings,
            tasks=("classification",),
        ),
        ModelSpec(
            name="edge-embedder",
            summary="edge-rocket as an embedder; rejects unknown input and enrols classes",
            target="tsedge_plugins.models.rocket.edge_embedder:EdgeEmbedder",
            settings=RocketSettings,
            tasks=("embedding",),
        ),
        ModelSpec(
            name="disjoint-cnn",
            summary="Disjoint-CNN: temporal, then spatial convolutions",
            target="tsedge_plugins.models.convnets.disjoint:DisjointCnn",
            settings=DisjointSettings,
            tasks=("classification", ANY_TASK),
        ),
        ModelSpec(
            name="disjoint-fcn",
            summary="FCN of 1+1D blocks",
            target="tsedge_plugins.models.convnets.disjoint:DisjointFcn",
            settings=Recipe,
            tasks=("classification", ANY_TASK),
        ),
        ModelSpec(
            name="disjoint-resnet",
            summary="ResNet of 1+1D blocks",
            target="tsedge_plugins.models.convnets.resnet:DisjointResNet",
            settings=Recipe,
            tasks=("classification", ANY_TASK),
        ),
        ModelSpec(
            name="fcn",
            summary="Fully convolutional network",
            target="tsedge_plugins.models.convnets.fcn:Fcn",
            settings=Recipe,
            tasks=("classification", ANY_TASK),
        ),
        ModelSpec(
            name="resnet",
            summary="Three residual units",
            target="tsedge_plugins.models.convnets.resnet:ResNet",
            settings=Recipe,
            tasks=("classification", ANY_TASK),
        ),
        ModelSpec(
            name="mlstm-fcn",
            summary="FCN with squeeze-and-excite, beside an LSTM",
            target="tsedge_plugins.models.convnets.mlstm_fcn:MlstmFcn",
            settings=Recipe,
            tasks=("classification", ANY_TASK),
        ),
        ModelSpec(
            name="mc-cnn",
            summary="Multi-channel CNN with a flattened head",
            target="tsedge_plugins.models.convnets.mc_cnn:McCnn",
            settings=Recipe,
            tasks=("classification", ANY_TASK),
        ),
        ModelSpec(
            name="t-cnn",
            summary="Disjoint-CNN's temporal step alone",
            target="tsedge_plugins.models.convnets.ablations:TemporalCnn",
            settings=Recipe,
            tasks=("classification", ANY_TASK),
        ),
        ModelSpec(
            name="s-cnn",
            summary="Disjoint-CNN's spatial step alone",
            target="tsedge_plugins.models.convnets.ablations:SpatialCnn",
            settings=Recipe,
            tasks=("classification", ANY_TASK),
        ),
        ModelSpec(
            name="st-cnn",
            summary="A spatial step, then an ordinary convolution",
            target="tsedge_plugins.models.convnets.ablations:SpatioTemporalCnn",
            settings=Recipe,
            tasks=("classification", ANY_TASK),
        ),
        ModelSpec(
            name="grid-1nn",
            summary="Nearest neighbour among grids",
            target="tsedge_plugins.models.images.grid_1nn:GridNeighbour",
            settings=NeighbourSettings,
            accepts=("image",),
            representation="grid",
            tasks=("classification",),
        ),
        ModelSpec(
            name="cnn",
            summary="Two convolutions on an image",
            target="tsedge_plugins.models.images.cnn:Cnn",
            settings=CnnSettings,
            accepts=("image",),
            representation="grid",
            tasks=("classification", ANY_TASK),
        ),
        ModelSpec(
            name="siamese",
            summary="Triplet-loss embedder; rejects unknown input and enrols classes",
            target="tsedge_plugins.models.siamese.embedder:Siamese",
            settings=SiameseSettings,
            accepts=("image",),
            representation="grid",
            wraps="encoder",
            tasks=("embedding",),
        ),
        ModelSpec(
            name="attention",
            summary="Transformer on tokens",
            target="tsedge_plugins.models.attention.transformer:Attention",
            settings=AttentionSettings,
            accepts=("tokens",),
            representation="lsh",
            tasks=("classification",),  # it ends in a log-softmax
        ),
    ]
