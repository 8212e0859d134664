"""Any ONNX graph of fixed shapes as C: a function for each node, and one that calls them in turn.

`walk` adds the nodes to a `Program`, which folds constants and turns moves of data into views. What is left to compute
becomes a call of a C function. The library emx-onnx-cgen writes that function (`emx`, `flatten`), except for the
operators in `products`, `recurrent`, `control_flow`, `sequences`, `resize` and `rewrites`. `memory` then gives each
array its place, and `source` writes the text. `generate` has the entry points.
"""
