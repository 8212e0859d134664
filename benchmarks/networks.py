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

CHANNELS = CLASSES = 6


class Plain(nn.Module):
    """A layer of tsedge's with torch's own convolutions in its place, on (batch, channels, time)."""

    def __init__(self, layer):
        super().__init__()
        if isinstance(layer, blocks.Disjoint):
            (first, shift), (second, bias) = layer.temporal.linear.affine(None), layer.spatial.affine(None)
            second = second.view(len(second), -1, 1, len(first)).permute(0, 3, 1, 2)
            self.steps = nn.Sequential(
                nn.Unflatten(1, (1, -1)),
                conv(nn.Conv2d, first[:, None, None], shift, "same"),
                nn.ELU(),
                conv(nn.Conv2d, second, bias, 0),
                nn.Flatten(2),
            )
        else:
            weight, bias = layer[2].affine(None)
            self.steps = conv(nn.Conv1d, weight.view(len(weight), layer[0].kernel, -1).transpose(1, 2), bias, "same")

    def forward(self, x):
        return self.steps(x)


def conv(kind, weight, bias, padding):
    layer = kind(weight.shape[1], len(weight), weight.shape[2:], padding=padding)
    layer.weight.data, layer.bias.data = weight.detach().contiguous(), bias.detach()
    return layer


def plainly(module):
    """Rewrite a network in place as people write it: channels first, with Conv1d and Conv2d."""
    for name, child in module.named_children():
        if isinstance(child, blocks.Disjoint | blocks.Convolution):
            setattr(module, name, Plain(child))
        elif isinstance(child, blocks.TimeFirst):
            setattr(module, name, nn.Identity())
        elif isinstance(child, blocks.Pool):
            setattr(
                module,
                name,
                nn.Sequential(*[nn.MaxPool1d(child.size)] * (child.size > 1), nn.AdaptiveAvgPool1d(1), nn.Flatten()),
            )
        elif isinstance(child, nn.BatchNorm1d):
            whole = child.num_features == 1
            norm = (nn.BatchNorm2d if whole else nn.BatchNorm1d)(child.num_features, child.eps)
            norm.load_state_dict(child.state_dict())
            setattr(module, name, nn.Sequential(nn.Unflatten(1, (1, -1)), norm, nn.Flatten(1, 2)) if whole else norm)
        else:
            plainly(child)


def noise(window, count=12):
    return np.random.default_rng(0).standard_normal((count, CHANNELS, window), np.float32), np.arange(count) % CLASSES


def trained(name, window):
    data, settings = noise(window), {} if name in ("edge-rocket", "grid-1nn") else {"epochs": 1, "batch_size": 2}
    return tsedge.train(data, test=data, model=name, settings=settings)


def torch_export(module, window, path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            (torch.zeros(1, CHANNELS, window),),
            path,
            opset_version=18,
            external_data=False,
            verbose=False,
        )


class Probabilities(nn.Module):
    def __init__(self, classifier):
        super().__init__()
        self.predictor = classifier

    def forward(self, x):
        return self.predictor(x)["probabilities"]


class Tcn(nn.Module):
    """Bai, Kolter and Koltun's: causal, dilated residual blocks, read at the last step."""

    def __init__(self):
        super().__init__()
        self.enter, self.head = nn.Conv1d(CHANNELS, 64, 1), nn.Linear(64, CLASSES)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                *(
                    layer
                    for _ in range(2)
                    for layer in (nn.ZeroPad1d((2 * d, 0)), nn.Conv1d(64, 64, 3, dilation=d), nn.ReLU())
                )
            )
            for d in (1, 2, 4, 8, 16, 32)
        )

    def forward(self, x):
        x = self.enter(x)
        for block in self.blocks:
            x = (x + block(x)).relu()
        return self.head(x[:, :, -1])


def textbook(name):
    """fcn or disjoint-cnn, from torch's own layers."""
    if name == "fcn":
        table = [(CHANNELS, 128, 8), (128, 256, 5), (256, 128, 3)]
        layers = [
            layer for row in table for layer in (nn.Conv1d(*row, padding="same"), nn.BatchNorm1d(row[1]), nn.ReLU())
        ]
    else:
        layers = []
        for channels, kernel in ((CHANNELS, 8), (64, 5)):
            layers += [
                nn.Unflatten(1, (1, -1)),
                nn.Conv2d(1, 64, (1, kernel), padding="same"),
                nn.BatchNorm2d(64),
                nn.ELU(),
            ]
            layers += [nn.Conv2d(64, 64, (channels, 1)), nn.BatchNorm2d(64), nn.ELU(), nn.Flatten(2)]
        layers.append(nn.MaxPool1d(3))
    return nn.Sequential(
        *layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(128 if name == "fcn" else 64, CLASSES)
    )


def aeon_network(name, window):
    from aeon import networks

    keras = import_keras()
    inputs, features = getattr(networks, f"{name}Network")().build_network((window, CHANNELS))
    return keras.Model(inputs, keras.layers.Dense(CLASSES, activation="softmax")(features))


def export(name, window, hop, folder):
    """Writes model.onnx, model.stream.onnx and plain.onnx. The plain export has a fixed batch of one."""
    ours, plain = folder / "model.onnx", folder / "plain.onnx"
    if name.startswith("aeon "):
        import tensorflow
        import tf2onnx

        network = aeon_network(name.split()[1], window)
        network.save(folder / "model.keras")
        signature = [tensorflow.TensorSpec((1, window, CHANNELS))]
        onnx.save(
            tf2onnx.convert.from_function(tensorflow.function(lambda x: network(x)), signature, opset=18)[0], plain
        )
        return tsedge.export(folder / "model.keras", ours, hop=hop)
    if name.startswith("torch "):
        torch_export(nn.Sequential(Tcn() if name == "torch TCN" else textbook("fcn"), nn.Softmax(1)), window, plain)
        return tsedge.export(plain, ours, hop=hop)
    run = trained(name, window)
    exported = tsedge.export(run, ours, hop=hop)
    if name in ("fcn", "resnet", "disjoint-cnn", "disjoint-fcn", "disjoint-resnet", "st-cnn", "s-cnn"):
        plainly(run.predictor.model)
    torch_export(Probabilities(run.predictor), window, plain)
    return exported
