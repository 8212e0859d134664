"""The default target: a windowed and a step file of standard ONNX, tuned for onnxruntime on a CPU."""
