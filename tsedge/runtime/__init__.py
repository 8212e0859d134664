"""What runs on the device. Needs only numpy and onnxruntime."""
