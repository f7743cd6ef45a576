"""Runs an ONNX graph on the CPU."""

import onnxruntime

from app.models.manifest import COVARIATES_INPUT, SPECTRA_INPUT
from app.spectra.spectrum import Floats

Outputs = dict[str, Floats]

# On Windows, onnxruntime ignores ORT_DISABLE_TELEMETRY and reports to the system's event tracing.
onnxruntime.disable_telemetry_events()


class Graph:
    """Callable from several threads at once. Inputs are float32."""

    def __init__(self, serialized: bytes, *, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        options.log_severity_level = 3
        # Spinning threads burn a container's CPU quota while they wait.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            serialized, options, providers=["CPUExecutionProvider"]
        )
        self.output_names: list[str] = [output.name for output in self._session.get_outputs()]
        self._takes_covariates = len(self._session.get_inputs()) > 1

    def __call__(self, spectra: Floats, covariates: Floats | None = None) -> Outputs:
        inputs: dict[str, Floats | None] = {SPECTRA_INPUT: spectra}
        if self._takes_covariates:
            inputs[COVARIATES_INPUT] = covariates
        values = self._session.run(self.output_names, inputs)
        return dict(zip(self.output_names, values, strict=True))
