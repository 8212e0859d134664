"""From a run, a Keras model or an ONNX file to one windowed ONNX graph."""
