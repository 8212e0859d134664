"""For callers that have yet to move to `stages.load_recordings`."""

from collections.abc import Collection
from pathlib import Path

from tsedge.data.needs import ModelNeeds
from tsedge.data.purpose import Purpose
from tsedge.data.recordings import Recording
from tsedge.data.stages import load_recordings
from tsedge.read_options import Inputs, ReadOptions


def read(
    path: Path,
    reading: ReadOptions,
    expected: Inputs | None = None,
    known: Collection[str] = (),
    labelled: bool = True,
) -> list[Recording]:
    model = ModelNeeds(expected, tuple(known), 1, False) if expected else None
    return load_recordings(path, Purpose(reading, model=model, labelled=labelled)).recordings
