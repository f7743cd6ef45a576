"""The Overtone service: reads spectra, runs calibrations and keeps every result."""

import os

# onnxruntime reads this once, on import, and otherwise sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
