"""The networks that the speed benchmark times, each as tsedge's export and as a plain one.

Speed does not depend on the weights, so the networks are trained for one epoch on noise, or not at all.
"""

import warnings

import numpy as np
import onnx
import torch
from torch import nn

import tsedge
from tsedge.plugin.keras_model import import_keras
from tsedge_plugins.models.convnets import blocks

CHANNELS = 6
REFERENCE_CHANNELS = 3
CLASSES = 6
OPSET = 18
WITHOUT_EPOCHS = ("edge-rocket", "grid-1nn")
BUILT_FROM_BLOCKS = ("fcn", "resnet", "disjoint-cnn", "disjoint-fcn", "disjoint-resnet", "st-cnn", "s-cnn")


def noise(window, count=12):
    """(X, y) of `count` cases."""
    x = np.random.default_rng(0).standard_normal((count, CHANNELS, window), np.float32)
    return x, np.arange(count) % CLASSES


def quick_settings(name):
    return {} if name in WITHOUT_EPOCHS else {"epochs": 1, "batch_size": 2}


def trained(name, window):
    data = noise(window)
    return tsedge.train(data, test=data, model=name, settings=quick_settings(name))


def make_plain(module):
    """Rewrite a network of tsedge's in place as people write it: channels first, with Conv1d and Conv2d."""
    for name, child in module.named_children():
        if isinstance(child, blocks.Disjoint):
            setattr(module, name, plain_disjoint(child))
        elif isinstance(child, blocks.Convolution):
            setattr(module, name, plain_convolution(child))
        elif isinstance(child, blocks.TimeFirst):
            setattr(module, name, nn.Identity())
        elif isinstance(child, blocks.Pool):
            setattr(module, name, plain_pool(child))
        elif isinstance(child, nn.BatchNorm1d):
            setattr(module, name, plain_norm(child))
        else:
            make_plain(child)


def plain_disjoint(layer):
    temporal, temporal_bias = layer.temporal.linear.affine(None)  # (filters, taps)
    spatial, spatial_bias = layer.spatial.affine(None)  # (outputs, channels × filters)
    spatial = spatial.view(len(spatial), -1, 1, len(temporal)).permute(0, 3, 1, 2)  # (outputs, filters, channels, 1)
    return nn.Sequential(
        nn.Unflatten(1, (1, -1)),
        with_weights(nn.Conv2d, temporal[:, None, None], temporal_bias, padding="same"),
        nn.ELU(),
        with_weights(nn.Conv2d, spatial, spatial_bias, padding=0),
        nn.Flatten(2),
    )


def plain_convolution(layer):
    taps = layer[0].kernel
    weight, bias = layer[2].affine(None)  # (outputs, taps × channels)
    return with_weights(nn.Conv1d, weight.view(len(weight), taps, -1).transpose(1, 2), bias, padding="same")


def plain_pool(layer):
    max_pool = [nn.MaxPool1d(layer.size)] if layer.size > 1 else []
    return nn.Sequential(*max_pool, nn.AdaptiveAvgPool1d(1), nn.Flatten())


def plain_norm(layer):
    """One with a single feature normalises all channels alike, as an image of one plane."""
    one_plane = layer.num_features == 1
    kind = nn.BatchNorm2d if one_plane else nn.BatchNorm1d
    norm = kind(layer.num_features, layer.eps)
    norm.load_state_dict(layer.state_dict())
    return nn.Sequential(nn.Unflatten(1, (1, -1)), norm, nn.Flatten(1, 2)) if one_plane else norm


def with_weights(kind, weight, bias, padding):
    outputs, inputs, *kernel = weight.shape
    layer = kind(inputs, outputs, tuple(kernel), padding=padding)
    layer.weight.data = weight.detach().contiguous()
    layer.bias.data = bias.detach()
    return layer


class Probabilities(nn.Module):
    """Leaves out the check for failed sensors, which the peers do not run."""

    def __init__(self, predictor):
        super().__init__()
        self.predictor = predictor

    def forward(self, x):
        return self.predictor(x)["probabilities"]


class Tcn(nn.Module):
    """Bai, Kolter and Koltun's: causal, dilated residual blocks, read at the last step."""

    FILTERS = 64
    TAPS = 3

    def __init__(self):
        super().__init__()
        self.enter = nn.Conv1d(CHANNELS, self.FILTERS, 1)
        self.head = nn.Linear(self.FILTERS, CLASSES)
        self.blocks = nn.ModuleList(
            nn.Sequential(*self.causal_layer(dilation), *self.causal_layer(dilation))
            for dilation in (1, 2, 4, 8, 16, 32)
        )

    def causal_layer(self, dilation):
        return [
            nn.ZeroPad1d(((self.TAPS - 1) * dilation, 0)),
            nn.Conv1d(self.FILTERS, self.FILTERS, self.TAPS, dilation=dilation),
            nn.ReLU(),
        ]

    def forward(self, x):
        x = self.enter(x)
        for block in self.blocks:
            x = (x + block(x)).relu()
        return self.head(x[:, :, -1])


def reference_network():
    """The small network on which microcontrollers are compared."""
    layers = []
    for inputs, outputs, taps in ((REFERENCE_CHANNELS, 16, 5), (16, 32, 5), (32, 32, 3)):
        layers += [nn.Conv1d(inputs, outputs, taps, padding="same"), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(32, CLASSES), nn.Softmax(1))


def textbook_fcn():
    """From torch's own layers."""
    layers = []
    for inputs, outputs, taps in ((CHANNELS, 128, 8), (128, 256, 5), (256, 128, 3)):
        layers += [nn.Conv1d(inputs, outputs, taps, padding="same"), nn.BatchNorm1d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(128, CLASSES))


def textbook_disjoint_cnn():
    """From torch's own layers."""
    filters = 64
    layers = []
    for channels, taps in ((CHANNELS, 8), (filters, 5)):
        temporal = [nn.Conv2d(1, filters, (1, taps), padding="same"), nn.BatchNorm2d(filters), nn.ELU()]
        spatial = [nn.Conv2d(filters, filters, (channels, 1)), nn.BatchNorm2d(filters), nn.ELU()]
        layers += [nn.Unflatten(1, (1, -1)), *temporal, *spatial, nn.Flatten(2)]
    return nn.Sequential(*layers, nn.MaxPool1d(3), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(filters, CLASSES))


def keras_classifier(aeon_network, window):
    keras = import_keras()
    inputs, features = aeon_network.build_network((window, CHANNELS))
    return keras.Model(inputs, keras.layers.Dense(CLASSES, activation="softmax")(features))


def export(name, window, hop, folder):
    """Writes model.onnx, model.stream.onnx and plain.onnx. The plain export has a fixed batch of one."""
    origin, _, architecture = name.partition(" ")
    if origin == "aeon":
        export_from_aeon(architecture, window, hop, folder)
    elif name == "reference":
        torch_export(reference_network(), window, folder / "plain.onnx", REFERENCE_CHANNELS)
        tsedge.export(folder / "plain.onnx", folder / "model.onnx", hop=hop)
    elif origin == "torch":
        network = {"TCN": Tcn, "FCN": textbook_fcn}[architecture]()
        torch_export(nn.Sequential(network, nn.Softmax(1)), window, folder / "plain.onnx")
        tsedge.export(folder / "plain.onnx", folder / "model.onnx", hop=hop)
    else:
        run = trained(name, window)
        tsedge.export(run, folder / "model.onnx", hop=hop)
        if name in BUILT_FROM_BLOCKS:
            make_plain(run.predictor.model)
        torch_export(Probabilities(run.predictor), window, folder / "plain.onnx")


def export_from_aeon(architecture, window, hop, folder):
    import aeon.networks
    import tensorflow
    import tf2onnx

    network = keras_classifier(getattr(aeon.networks, f"{architecture}Network")(), window)
    network.save(folder / "model.keras")
    signature = [tensorflow.TensorSpec((1, window, CHANNELS))]
    plain, _ = tf2onnx.convert.from_function(tensorflow.function(lambda x: network(x)), signature, opset=OPSET)
    onnx.save(plain, folder / "plain.onnx")
    tsedge.export(folder / "model.keras", folder / "model.onnx", hop=hop)


def torch_export(module, window, path, channels=CHANNELS):
    example = torch.zeros(1, channels, window)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(module.eval(), (example,), path, opset_version=OPSET, external_data=False, verbose=False)
