"""ONNX models: running them, their answers, and which can be named."""
