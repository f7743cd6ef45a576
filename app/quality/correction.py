"""The stages before and after a model's graph that make one instrument agree with it."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from app.models.graph import Outputs
from app.models.manifest import half_width_output
from app.spectra.spectrum import Floats


class Adjustment(BaseModel):
    """value = intercept + slope * predicted."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    slope: float = 1.0
    intercept: float = 0.0


class Correction(BaseModel):
    """It belongs to the model with the hash `model_sha256`, and to no other."""

    model_config = ConfigDict(frozen=True, protected_namespaces=())

    model_version: int
    model_sha256: str
    adjustments: dict[str, Adjustment] = {}

    def before(self, spectra: Floats) -> Floats:
        """Aligned float32 spectra [n, points], as the calibration's instrument would give them."""
        return spectra

    def after(self, outputs: Outputs) -> Outputs:
        """The graph's outputs for those spectra, adjusted. `outputs` is left as it is."""
        adjusted = dict(outputs)
        for target, line in self.adjustments.items():
            half = half_width_output(target)
            adjusted[target] = line.intercept + line.slope * outputs[target]
            adjusted[half] = np.abs(line.slope) * outputs[half]
        return adjusted
