"""Epochs per second, beside aeon's Keras networks on the CPU and a plain PyTorch loop on a GPU."""

import time

import networks
import numpy as np
import torch
from common import arguments, table

from tsedge.data.dataset import for_training
from tsedge.fitting.devices import pick_device
from tsedge.plugin.keras_model import import_keras
from tsedge.plugin.method import choose
from tsedge.read_options import ReadOptions
from tsedge.runs import predictor

SHAPES = [(64, 100, 8), (128, 50, 16)]  # cases, steps, batch


def epoch_seconds(fit, epochs):
    """The difference of a long and a short fit, which leaves out set-up and compilation."""

    def timed(count):
        start = time.perf_counter()
        fit(count)
        return time.perf_counter() - start

    return (timed(1 + epochs) - timed(1)) / epochs


def ours(name, x, y, batch, device):
    """One fit, as the peer's is. `tsedge.train` would add those of the validation."""
    windows = for_training((x, y), ReadOptions()).windows

    def fit(epochs):
        method = choose(name, None, {"epochs": epochs, "batch_size": batch})
        predictor.fit(method, windows, 0, pick_device(device))

    return fit


def keras_peer(name, x, y, batch):
    """aeon's network at our size, under a bare `fit`: without the callbacks that slow aeon's classifiers."""
    from aeon.networks import DisjointCNNNetwork, FCNNetwork

    keras = import_keras()
    network = FCNNetwork() if name == "fcn" else DisjointCNNNetwork(n_layers=2, kernel_size=[8, 5], pool_size=3)
    inputs, features = network.build_network(x.shape[:0:-1])
    model = keras.Model(inputs, keras.layers.Dense(networks.CLASSES, activation="softmax")(features))
    model.compile("adam", "sparse_categorical_crossentropy")
    return lambda epochs: model.fit(x.swapaxes(1, 2), y, batch, epochs, verbose=0)


def torch_peer(name, x, y, batch):
    model = networks.textbook(name).cuda()
    optimiser, loader = (
        torch.optim.AdamW(model.parameters()),
        torch.utils.data.DataLoader(list(zip(x, y, strict=True)), batch, shuffle=True),
    )

    def fit(epochs):
        for _ in range(epochs):
            for inputs, targets in loader:
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(model(inputs.cuda()), targets.cuda()).backward()
                optimiser.step()
        torch.cuda.synchronize()

    return fit


def compare(device, peer, fewest):
    rows = []
    for name, epochs in (("disjoint-cnn", fewest), ("fcn", 5 * fewest)):
        for cases, steps, batch in SHAPES:
            x, y = networks.noise(steps, cases)
            fits = ours(name, x, y, batch, device), peer(name, x, y, batch)
            for fit in fits:
                fit(1)
            mine, theirs = np.median([[epoch_seconds(fit, epochs) for fit in fits] for _ in range(3)], axis=0)
            rows.append(
                [
                    name,
                    f"{cases}×6×{steps}, batch {batch}",
                    f"{1 / mine:.2f}",
                    f"{1 / theirs:.2f}",
                    f"{theirs / mine:.2f}×",
                ]
            )
    table(["Epochs a second", "data", "tsedge", "peer", "gain"], rows)


def cpu():
    compare("cpu", keras_peer, 3)


def gpu():
    compare("cuda", torch_peer, 100) if torch.cuda.is_available() else print("\nno GPU")


if __name__ == "__main__":
    for part in arguments(__doc__, {"cpu": cpu, "gpu": gpu}, data=False)[1]:
        part()
