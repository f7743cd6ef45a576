"""Explains a spectrum that failed its checks: the likeliest cause, and the bands at fault."""

from collections.abc import Mapping

import numpy as np

from app.models import checks
from app.models.bands import Band, worst_bands
from app.models.graph import Outputs
from app.models.manifest import DEVIATION_OUTPUT, Manifest
from app.models.sentences import sentence
from app.spectra.spectrum import Floats

# A spike is no wider than this many points, at a third of its height.
SPIKE_POINTS = 3
# A scale or baseline score above this is a fault of the measurement, not an unusual sample.
FAULTY_SIGNAL = 4
RESIDUAL_CHECKS = {checks.RESIDUAL, checks.PEAK, checks.SHIFT, checks.INFLUENCE}
EXPLAINED_CHECKS = RESIDUAL_CHECKS | {
    checks.MAHALANOBIS, checks.SCALE, checks.BASELINE, checks.SATURATION, checks.RANGE,
    checks.COVARIATE,
}  # fmt: skip


class Explainer:
    """One fault trips several checks. The reasons name the fault, and not each check."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._limits = {check.name: check.suspect_above for check in manifest.checks}
        self._axis = manifest.axis

    def __call__(
        self, scores: Mapping[str, float], outputs: Outputs, row: int, covariates: Floats
    ) -> tuple[list[str], list[Band]]:
        """The reasons and bands for one `row` of the outputs, with its `covariates` [k]."""
        failed = {name for name, score in scores.items() if score > self._limits[name]}
        size = np.abs(outputs[DEVIATION_OUTPUT][row])
        if checks.SATURATION in failed:
            if scores.get(checks.SCALE, 0) > FAULTY_SIGNAL:
                return [sentence("flat")], []
            bands = worst_bands(size, self._axis)
            return [sentence("saturated", bands=self._named(bands))], bands
        bands = worst_bands(size, self._axis) if failed & RESIDUAL_CHECKS else []
        reasons = []
        # A faulty spectrum's value says nothing about the sample.
        sound = max(scores.get(checks.SCALE, 0), scores.get(checks.BASELINE, 0)) < FAULTY_SIGNAL
        if bands:
            reasons.append(sentence(_shape_fault(scores, failed, size), bands=self._named(bands)))
        elif checks.RANGE in failed and sound:
            beyond = (target.range_reason(outputs, row) for target in self._manifest.targets)
            reasons += [reason for reason in beyond if reason] or [sentence("extreme")]
        elif checks.MAHALANOBIS in failed:
            reasons.append(sentence("extreme"))
        if checks.SCALE in failed:
            reasons.append(sentence("scale"))
        elif checks.BASELINE in failed:
            reasons.append(sentence("baseline"))
        if checks.COVARIATE in failed:
            reasons += self._untrained_covariates(covariates)
        unexplained = failed - EXPLAINED_CHECKS if reasons else failed
        reasons += [sentence("other_check", name=name) for name in sorted(unexplained)]
        if any(
            scores[check.name] > (check.reject_above or np.inf) for check in self._manifest.checks
        ):
            return reasons, bands
        refused = (target.rejection_reason(outputs, row) for target in self._manifest.targets)
        return reasons + [reason for reason in refused if reason], bands

    def _named(self, bands: list[Band]) -> str:
        digits = 0 if abs(self._axis[-1] - self._axis[0]) > 50 else 2
        ends = ([f"{end:.{digits}f}" for end in band] for band in bands)
        ranges = ", ".join("-".join(dict.fromkeys(each)) for each in ends)
        return f"{ranges} {self._manifest.axis_unit}"

    def _untrained_covariates(self, covariates: Floats) -> list[str]:
        return [
            sentence(
                "covariate",
                name=trained.name,
                value=f"{value:.6g}",
                low=f"{trained.low:.6g}",
                high=f"{trained.high:.6g}",
            )
            for trained, value in zip(self._manifest.covariates, covariates, strict=True)
            if not np.float32(trained.low) <= np.float32(value) <= np.float32(trained.high)
        ]


def _shape_fault(scores: Mapping[str, float], failed: set[str], size: Floats) -> str:
    if failed & RESIDUAL_CHECKS == {checks.INFLUENCE}:
        return "influence"
    if checks.PEAK in failed and np.count_nonzero(size > size.max() / 3) <= SPIKE_POINTS:
        return "spike"
    if checks.SHIFT in failed and scores[checks.SHIFT] > scores.get(checks.RESIDUAL, 0):
        return "shift"
    return "unfamiliar"
