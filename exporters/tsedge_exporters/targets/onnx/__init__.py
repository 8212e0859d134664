"""The pair of ONNX files, tuned for onnxruntime."""
