"""Turns a graph's outputs into results: a status, its reasons, and the predictions."""

import numpy as np

from app.models.graph import Outputs
from app.models.manifest import DIAGNOSTICS_OUTPUT, Manifest, ValueTarget, half_width_output
from app.models.result import ClassPrediction, Prediction, Result, Status, ValuePrediction
from app.spectra.spectrum import Floats


class Judge:
    def __init__(self, task: str, manifest: Manifest) -> None:
        self._task = task
        self._manifest = manifest

    def __call__(self, outputs: Outputs, covariates: Floats) -> list[Result]:
        results = []
        for row, scores in enumerate(outputs[DIAGNOSTICS_OUTPUT].tolist()):
            status: Status = "ok"
            checks = self._manifest.checks
            for check, score in zip(checks, scores, strict=True):
                if check.reject_above is not None and not score <= check.reject_above:
                    status = "rejected"
                elif status == "ok" and not score <= check.suspect_above:
                    status = "suspect"
            results.append(
                Result(
                    status=status,
                    reasons=[] if status == "ok" else ["The spectrum is unlike the calibration."],
                    predictions=None if status == "rejected" else self._predictions(outputs, row),
                    diagnostics={c.name: s for c, s in zip(checks, scores, strict=True)},
                )
            )
        return results

    def _predictions(self, outputs: Outputs, row: int) -> dict[str, Prediction]:
        predictions: dict[str, Prediction] = {}
        for target in self._manifest.targets:
            output = outputs[target.name][row]
            if isinstance(target, ValueTarget):
                value, half = float(output), float(outputs[half_width_output(target.name)][row])
                interval = (value - half, value + half)
                predictions[target.name] = ValuePrediction(value, target.unit, interval)
            else:
                shares = dict(zip(target.classes, output.tolist(), strict=True))
                plausible = [c for c, p in shares.items() if p >= target.plausible_above]
                label = target.classes[int(np.argmax(output))]
                predictions[target.name] = ClassPrediction(label, shares, plausible)
        return predictions
