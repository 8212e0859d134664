"""Data frames as the samples of a stream."""

import numpy as np
import pandas
import pytest
from helpers import signal

import tsedge

SAMPLES = signal("slow", 200)


def test_the_columns_of_a_data_frame_are_matched_by_name(model_file):
    model, frame = tsedge.load(model_file), pandas.DataFrame(SAMPLES, columns=list("xyz")).assign(time=0)
    found, wanted = (model.stream().push(given)[-1] for given in (frame[["time", "z", "y", "x"]], SAMPLES))
    np.testing.assert_array_equal(found.probabilities, wanted.probabilities)
    with pytest.raises(tsedge.TsedgeError, match="lacks the model's channel 'z'"):
        model.stream().push(frame[["time", "x", "y"]])
