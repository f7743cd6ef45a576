"""Offline calibration: from a table of spectra and lab values to a model folder."""

import app  # noqa: F401  Turns onnxruntime's telemetry off before anything imports it.
