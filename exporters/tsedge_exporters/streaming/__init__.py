"""The streaming compiler: a windowed ONNX graph to a step graph that gives the same answers.

`analysis` follows the time axis with the rules of `moves`, `layers` and `pools`, which speak the terms of `values`.
`schedule` works out which rows a step computes and which it remembers, and `emit` writes the graph.
"""
