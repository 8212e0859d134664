"""Clocks, holes and resampling: what happens to samples before the graph, in training and live. Needs only numpy."""
