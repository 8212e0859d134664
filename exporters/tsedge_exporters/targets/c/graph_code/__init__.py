"""Any ONNX graph of fixed shapes as C: a function for each node, and one that calls them in turn.

`walk` goes through the nodes and builds a `Program`, which folds constants and turns moves of data into views. What is
left to compute gets a kernel: from `products` for matrix products, and otherwise from the library emx-onnx-cgen.
`memory` then gives each tensor its place, and `generate` writes the source.
"""
