"""Checks a step graph against the windowed graph."""

import math

import numpy as np
import onnx

from tsedge.arrays import Array, concatenated
from tsedge.runtime.export_checks import streamed_outputs
from tsedge.storage.card import Card
from tsedge.tasks.base import Task
from tsedge_exporters.batches import runner
from tsedge_exporters.targets.onnx.emit import StepGraph
from tsedge_exporters.verify import Difference, compare, windows_to_check

_STREAMS = 2  # in one batch, which shows up state that leaks between them
_WINDOWS_AFTER_THE_FIRST = 2  # that each stream runs for at least, so that all its state has been renewed


def check_step(step: StepGraph, windowed: onnx.ModelProto, card: Card, windows: Array, task: Task) -> Difference:
    """Stream signals made of `windows`, and compare the first two decisions and others up to the last."""
    checks_per_stream = windows_to_check(card.window) // _STREAMS
    decisions = max(math.ceil(_WINDOWS_AFTER_THE_FIRST * card.window / card.hop) + 2, checks_per_stream)
    spread_evenly = np.linspace(0, decisions - 1, checks_per_stream).astype(int)
    checked = sorted({0, 1, *spread_evenly.tolist()})

    channels = windows.shape[1]
    samples = np.random.default_rng(0).permutation(windows).transpose(0, 2, 1).reshape(-1, channels)
    length = card.window + (decisions - 1) * card.hop
    signals = np.resize(samples, (_STREAMS, length, channels))  # repeats the samples where they are too few
    streamed = concatenated(streamed_outputs(step.model.SerializeToString(), step.card(card), signals, set(checked)))

    starts = [decision * card.hop for decision in checked]
    decided_on = np.concatenate([signals[:, start : start + card.window] for start in starts])
    wanted = runner(windowed)(np.ascontiguousarray(decided_on.transpose(0, 2, 1)))
    return compare(streamed, wanted, task, graph=windowed, complaint="the step graph differs from the windowed one")
