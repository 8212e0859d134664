"""What every exporter does once it has a windowed graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import onnx

from tsedge.arrays import Array
from tsedge.data.dataset import for_model
from tsedge.data.windows import cut, in_samples
from tsedge.errors import TsedgeError
from tsedge.exporting import Exported, Job
from tsedge.storage.card import Card
from tsedge_exporters import verify
from tsedge_exporters.targets.onnx.graphs import Graphs
from tsedge_exporters.targets.onnx.pair import Traced, make_pair


@dataclass(frozen=True)
class HeldOut:
    """Labelled windows to measure int8 on."""

    windows: Array
    targets: Array
    # If the model was fitted on them: the graph of the validation fit, which was not.
    validation_model: Callable[[], onnx.ModelProto] | None = None


def read_held_out(job: Job, card: Card) -> HeldOut | None:
    if job.data is None:
        return None
    corpus = for_model(
        job.data, job.reading.over(card.reading), card.inputs, card.labels, card.window, card.whole_series
    )
    windows = cut(corpus, card.window, max(1, card.window // 4))
    windows = windows[:: -(-len(windows) * card.window // (1 << 19))]
    if not (windows.targets < len(card.labels)).any():
        raise TsedgeError(
            f"none of the labels of --data is one of the model's ({', '.join(card.labels[:10])}); see --labels"
        )
    return HeldOut(windows.values(), windows.targets)


def finish(traced: Traced, job: Job, held_out: HeldOut | None) -> Exported:
    card = traced.card
    if job.hop is not None:
        card = replace(card, hop=in_samples("hop", job.hop, card.sample_rate))
    if job.int8 and held_out is None:
        raise TsedgeError("--int8 needs labelled, held-out data to measure what it costs; give --data")
    compiler = Graphs.of(traced.graph)
    difference = verify.check_windowed(compiler.windowed, traced.reference, traced.windows)
    exact = make_pair(compiler, card, traced.windows, difference)
    if not job.int8 or held_out is None:
        return exact
    small = compiler.in_int8(traced.windows)
    pairs = [(compiler.windowed, small.windowed)]
    if held_out.validation_model:
        validation_model = held_out.validation_model()
        pairs.append((validation_model, Graphs.of(validation_model).in_int8(traced.windows).windowed))
    outputs = [[verify.runner(graph)(held_out.windows)["probabilities"] for graph in pair] for pair in pairs]
    scores = [[100 * np.mean(one.argmax(axis=1) == held_out.targets) for one in pair] for pair in outputs]
    for before, after in scores:
        if before - after > job.max_loss + 1e-9:
            raise TsedgeError(
                f"int8 lowers the accuracy from {before:.1f}% to {after:.1f}% on {len(held_out.targets)} windows. "
                f"Nothing was written; to accept that, give --max-loss {np.ceil(before - after):g}"
            )
    result = make_pair(small, card, traced.windows, float(np.abs(np.subtract(*outputs[0])).max()))
    old, new = exact.step or exact.windowed, result.step or result.windowed
    whose = ", of the validation fit" if held_out.validation_model else ""
    note = (
        f"int8 against float32: {len(old.content) / 1000:,.0f} to {len(new.content) / 1000:,.0f} kB, "
        f"{old.decision_us:,.0f} to {new.decision_us:,.0f} µs, held-out accuracy {scores[-1][0]:.1f}% to "
        f"{scores[-1][1]:.1f}% on {len(held_out.targets)} windows{whose}"
    )
    return replace(result, notes=(*result.notes, note))
