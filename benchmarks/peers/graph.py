"""The ONNX file that every peer serves, set up as Overtone sets it up."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime

PORT = int(os.environ["PORT"])

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
options.add_session_config_entry("session.intra_op.allow_spinning", "0")
session = onnxruntime.InferenceSession(os.environ["MODEL"], options)


def probabilities(spectra):
    return session.run(["starch"], {"spectra": np.asarray(spectra, np.float32)})[0]
