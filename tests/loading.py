"""The stages of loading, in the short forms that tests need."""

from tsedge.data.condition.conditioning import condition
from tsedge.data.label.labelling import Labelled
from tsedge.data.lengths import Lengths
from tsedge.data.needs import ModelNeeds
from tsedge.data.purpose import Purpose
from tsedge.data.stages import load_for_training, load_recordings
from tsedge.read_options import Inputs


def read(path, options, inputs=None, labelled=True):
    """The recordings of a file or folder, for training or for a model with these inputs."""
    model = ModelNeeds(inputs, labels=(), window=1, whole_series=False) if inputs else None
    return load_recordings(path, Purpose(options, model=model, labelled=labelled)).recordings


def assemble(recordings, options, known=()):
    """The corpus of these recordings, for training or for a model that knows these classes."""
    inputs = Inputs(recordings[0].channel_names)
    model = ModelNeeds(inputs, labels=tuple(known), window=1, whole_series=False) if known else None
    return condition(Labelled(recordings), Purpose(options, model=model))


def for_training(data, options, window=None, hop=None, stride=None, labelled=True):
    return load_for_training(data, options, Lengths(window, hop, stride), labelled=labelled).dataset
