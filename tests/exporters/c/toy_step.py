"""A small step in C and the same in numpy, to test what surrounds a step without the generator.

A class's probability is its channel's share of a weighted sum over the window, so every sample and its place count.
The sums of small whole numbers are exact, and a window of zeros overflows.
"""

import numpy as np

from tsedge.runtime.decoders.prototypes import PrototypeDecoder
from tsedge.signal.clock import MAX_HOLE
from tsedge.signal.faults import STUCK, Fault
from tsedge.storage.card import Card
from tsedge.storage.enrolment import EnrolledClass
from tsedge_exporters.targets.c.step_code import StepCode
from tsedge_exporters.targets.c.syntax import Member

CHANNELS = 3
LOUD = 1000
MISSING = [np.nan, -np.nan, np.inf, -np.inf, 1e15, -3e38]
FAULTS = (*(Fault((channel,), STUCK) for channel in range(CHANNELS)), Fault((0, 2), "too loud"))

_SOURCE = """
static void step(NAME_state *state, NAME_work *work, const float *samples, bool decide, NAME_outputs *outputs) {
    memmove(state->rows, state->rows + HOP * 3, WINDOW * 3 * sizeof(float));
    memcpy(state->rows + WINDOW * 3, samples, HOP * 3 * sizeof(float));
    if (!decide) return;
    const float *window = state->rows + HOP * 3;
    outputs->faults[3] = window[WINDOW * 3 - 1] - LOUD;
    for (int channel = 0; channel < 3; channel++) {
        work->sums[channel] = 0.0f;
        outputs->faults[channel] = 1.0f;
        for (int row = 0; row < WINDOW; row++) {
            work->sums[channel] += (float)(row + 1) * window[row * 3 + channel];
            if (window[row * 3 + channel] != window[channel]) outputs->faults[channel] = 0.0f;
        }
    }
    for (int channel = 0; channel < 3; channel++) {
        outputs->probabilities[channel] = work->sums[channel] / (work->sums[0] + work->sums[1] + work->sums[2]);
        outputs->embedding[channel] = outputs->probabilities[channel];
    }
}
"""


def toy_card(**fields):
    usual = {"labels": ("a", "b", "c"), "channels": ("x", "y", "z"), "window": 12, "hop": 5, "faults": FAULTS}
    return Card(**usual | fields)


def toy_step(card, name="model"):
    source = _SOURCE.replace("HOP", str(card.hop)).replace("WINDOW", str(card.window)).replace("LOUD", str(LOUD))
    floats = np.dtype(np.float32)
    sizes = {"probabilities": CHANNELS, "embedding": CHANNELS, "faults": len(FAULTS)}
    return StepCode(
        name=name,
        source=source.replace("NAME", name),
        state=(Member("rows", floats, (card.window + card.hop) * CHANNELS),),
        work=(Member("sums", floats, CHANNELS),),
        outputs={output: Member(output, floats, size) for output, size in sizes.items()},
        constant_bytes=0,
        code_bytes=0,
        multiply_adds=card.window * CHANNELS,
    )


class ToyRunner:
    def __init__(self, card):
        self._window = np.zeros((card.window, CHANNELS), np.float32)
        self.samples = np.zeros((1, card.hop, CHANNELS), np.float32)
        self.outputs = {name: np.zeros((1, one.count), np.float32) for name, one in toy_step(card).outputs.items()}
        if not card.faults:
            del self.outputs["faults"]

    def step(self, decide):
        window = self._window = np.concatenate([self._window, self.samples[0]])[-len(self._window) :]
        sums = np.arange(1, len(window) + 1, dtype=np.float32) @ window
        with np.errstate(invalid="ignore"):
            self.outputs["probabilities"][0] = self.outputs["embedding"][0] = sums / sums.sum()
        if "faults" in self.outputs:
            self.outputs["faults"][0] = [*(window == window[0]).all(axis=0), window[-1, -1] - LOUD]


def embedder(channels=("x", "x, z", "z"), **fields):
    """Two trained classes, and an enrolled one that is loud. One channel's name looks like two."""
    prototypes = ((0.9, 0.05, 0.05), (0.05, 0.9, 0.05))
    card = toy_card(labels=("a", "b"), channels=channels, prototypes=prototypes, rejection_radii=(0.3, 0.2), **fields)
    enrolled = EnrolledClass(np.float32([[0, 0, 1], [0.1, 0, 1]]), faults=("x, z: too loud", f"x, z: {STUCK}"))
    return PrototypeDecoder(card, {"c": enrolled})


def troubled_signal(random, card, stretches=60):
    """Stretches of each class, of none, and of failed sensors, with holes and gaps all through."""
    parts = []
    for _ in range(stretches):
        part = random.integers(1, 30, (random.integers(1, 3 * max(card.window, card.hop)), CHANNELS)).astype(float)
        kind = random.choice(["class", "class", "class", "even", "stuck", "loud", "zeros"])
        if kind in ("class", "stuck"):
            part[:, random.integers(CHANNELS)] *= random.integers(3, 30)
        if kind == "stuck":
            part[:, random.random(CHANNELS) < 0.5] = 7
        if kind == "loud":
            part[:, 2] += LOUD
            part[:, 0] += random.choice([0, 10 * LOUD])
        parts.append(part * (kind != "zeros"))
    signal = np.concatenate(parts)
    for start in [0, *random.integers(len(signal), size=stretches)]:
        for row in signal[start : start + random.choice([1, 2, 3, MAX_HOLE, MAX_HOLE, MAX_HOLE + 1, 11])]:
            row[random.integers(CHANNELS, size=2)] = random.choice(MISSING)
    return signal
