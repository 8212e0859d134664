"""Checks a graph against what it must equal. Nothing is written that has not passed."""

from collections.abc import Callable

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge.errors import TsedgeError
from tsedge.runtime.runner import StepRunner
from tsedge.runtime.session import open_session
from tsedge.storage.card import Card
from tsedge_exporters.graph import all_nodes

Outputs = dict[str, Array]
Reference = Callable[[Array], Outputs]

_HARD = {
    "Floor",
    "Ceil",
    "Round",
    "Sign",
    "ArgMin",
    "ArgMax",
    "TopK",
    "Greater",
    "GreaterOrEqual",
    "Less",
    "LessOrEqual",
    "Equal",
    "QuantizeLinear",
}
_STEPS = 1 << 15  # time steps that a check computes in whole windows, where 24 windows are fewer


def runner(model: onnx.ModelProto) -> Reference:
    """Runs a windowed graph, in batches of several sizes."""
    session = open_session(model.SerializeToString(), threads=0)
    names = [output.name for output in session.get_outputs()]

    def run(windows: Array) -> Outputs:
        cuts = [1, *range(4, len(windows), max(2, 2048 // windows.shape[2]))]
        parts = [session.run(None, {"window": part}) for part in np.split(windows, cuts) if len(part)]
        return {name: np.concatenate(values) for name, values in zip(names, zip(*parts, strict=True), strict=True)}

    return run


def check_windowed(model: onnx.ModelProto, reference: Reference, windows: Array) -> float:
    """The largest difference in a probability."""
    windows = windows[np.unique(np.linspace(0, len(windows) - 1, _enough(windows)).astype(int))]
    return compare(runner(model)(windows), reference(windows), model, "the ONNX graph differs from the trained model")


def check_step(step: onnx.ModelProto, card: Card, windowed: onnx.ModelProto, windows: Array) -> float:
    """Stream two signals of more than three windows each, and compare decisions from the first to the last."""
    window, hop = card.window, card.hop
    decisions = max(-(-2 * window // hop) + 2, _enough(windows) // 2)
    length = window + (decisions - 1) * hop
    checked = np.unique(np.r_[0, 1, np.linspace(0, decisions - 1, _enough(windows) // 2).astype(int)])
    samples = np.random.default_rng(0).permutation(windows).transpose(0, 2, 1).reshape(-1, windows.shape[1])
    lanes = StepRunner(open_session(step.SerializeToString()), card, 2, {})
    signals = np.resize(samples, (2, length, windows.shape[1]))
    padded, found = np.pad(signals, ((0, 0), (-window % hop, 0), (0, 0))), []
    for number, start in enumerate(range(0, padded.shape[1], hop), -((window - 1) // hop)):
        lanes.samples[:] = padded[:, start : start + hop]
        lanes.step(True)
        if number in checked:
            found.append({name: value.copy() for name, value in lanes.outputs.items()})
    whole = np.concatenate([signals[:, number * hop : number * hop + window] for number in checked]).transpose(0, 2, 1)
    streamed = {name: np.concatenate([outputs[name] for outputs in found]) for name in found[0]}
    return compare(
        streamed,
        runner(windowed)(np.ascontiguousarray(whole)),
        windowed,
        "the step graph differs from the windowed one",
    )


def compare(found: Outputs, wanted: Outputs, model: onnx.ModelProto, complaint: str) -> float:
    """Where the graph has hard steps, which rounding can flip, a few windows may differ a little."""
    hard = any(node.op_type in _HARD for node in all_nodes(model.graph))
    probabilities = np.abs(found["probabilities"] - wanted["probabilities"]).max(axis=1)
    # Logits too, since a saturated softmax hides a wrong graph. They count relative to their range.
    ours, theirs = (
        np.maximum(outputs["logits"] - outputs["logits"].max(axis=1, keepdims=True), -80) for outputs in (found, wanted)
    )
    differences = {
        "probabilities": probabilities,
        "logits": np.abs(ours - theirs).max(axis=1) / (1 - theirs.min(axis=1)) / 10,
    }
    if "embedding" in wanted:
        differences["embeddings"] = np.abs(found["embedding"] - wanted["embedding"]).max(axis=1)
    if "faults" in wanted:  # sums of terms up to ten times their size, which count only near 0
        scale = 10 * (1 + np.abs(wanted["faults"]))
        differences["fault scores"] = (np.abs(found["faults"] - wanted["faults"]) / scale).max(axis=1)
    for name, difference in differences.items():
        typical, rare = (np.median(difference), np.percentile(difference, 99)) if hard else (difference.max(), 0)
        if not (typical <= 1e-4 and rare <= 1e-2):
            raise TsedgeError(f"{complaint}: {name} are off by up to {difference.max():.2g}. Nothing was written")
    chosen = np.take_along_axis(wanted["probabilities"], found["probabilities"].argmax(axis=1)[:, None], axis=1)[:, 0]
    agreement = np.mean(wanted["probabilities"].max(axis=1) - chosen <= 2e-4)
    if agreement < 0.995:
        raise TsedgeError(f"{complaint}: labels agree on only {agreement:.1%} of windows. Nothing was written")
    return float(probabilities.max())


def _enough(windows: Array) -> int:
    return int(np.clip(_STEPS // windows.shape[2], 24, 256))
