"""What the Inside page shows of a model, all from its ONNX file."""
