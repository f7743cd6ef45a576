"""Turns NumPy code into an ONNX graph, so that a model is written once."""
