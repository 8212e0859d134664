"""Epochs per second, beside aeon's Keras networks on the CPU and a plain PyTorch loop on a GPU."""

import networks
import numpy as np
import torch
from common import chosen_parts, load, seconds, table

from tsedge.fitting.devices import pick_device
from tsedge.plugin.method import choose
from tsedge.training.fit import fit as fit_predictor

SHAPES = [(64, 100, 8), (128, 50, 16)]  # cases, steps, batch
TURNS = 3


def epoch_seconds(fit, epochs):
    """The difference of a long and a short fit, which leaves out set-up and compilation."""
    return (seconds(fit, 1 + epochs) - seconds(fit, 1)) / epochs


def ours(name, x, y, batch, device):
    """One fit, as the peer's is. `tsedge.train` would add those of the validation."""
    dataset, _ = load((x, y))
    card = networks.trained(name, dataset.window).card  # of the same channels and classes

    def fit(epochs):
        method = choose(name, None, {"epochs": epochs, "batch_size": batch})
        fit_predictor(method, card, dataset.windows, seed=0, device=pick_device(device))

    return fit


def keras_peer(name, x, y, batch):
    """aeon's network at our size, under a bare `fit`: without the callbacks that slow aeon's classifiers."""
    from aeon.networks import DisjointCNNNetwork, FCNNetwork

    network = FCNNetwork() if name == "fcn" else DisjointCNNNetwork(n_layers=2, kernel_size=[8, 5], pool_size=3)
    model = networks.keras_classifier(network, window=x.shape[2])
    model.compile("adam", "sparse_categorical_crossentropy")
    return lambda epochs: model.fit(x.swapaxes(1, 2), y, batch_size=batch, epochs=epochs, verbose=0)


def torch_peer(name, x, y, batch):
    model = networks.textbook_fcn() if name == "fcn" else networks.textbook_disjoint_cnn()
    model.cuda()
    optimiser = torch.optim.AdamW(model.parameters())
    loader = torch.utils.data.DataLoader(list(zip(x, y, strict=True)), batch, shuffle=True)

    def fit(epochs):
        for _ in range(epochs):
            for inputs, targets in loader:
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(model(inputs.cuda()), targets.cuda()).backward()
                optimiser.step()
        torch.cuda.synchronize()

    return fit


def compare(device, peer, epochs_by_network):
    rows = []
    for name, epochs in epochs_by_network.items():
        for cases, steps, batch in SHAPES:
            x, y = networks.noise(steps, cases)
            fits = [ours(name, x, y, batch, device), peer(name, x, y, batch)]
            for fit in fits:  # to warm up
                fit(1)
            turns = [[epoch_seconds(fit, epochs) for fit in fits] for _ in range(TURNS)]
            mine, theirs = np.median(turns, axis=0)
            data = f"{cases}×{networks.CHANNELS}×{steps}, batch {batch}"
            rows.append([name, data, f"{1 / mine:.2f}", f"{1 / theirs:.2f}", f"{theirs / mine:.2f}×"])
    table(["Epochs a second", "data", "tsedge", "peer", "gain"], rows)


def cpu():
    compare("cpu", keras_peer, {"disjoint-cnn": 3, "fcn": 15})


def gpu():
    if torch.cuda.is_available():
        compare("cuda", torch_peer, {"disjoint-cnn": 100, "fcn": 500})
    else:
        print("\nno GPU")


if __name__ == "__main__":
    for part in chosen_parts(__doc__, [cpu, gpu]):
        part()
