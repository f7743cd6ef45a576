"""A correction from lab values alone, for an instrument that has drifted or has no twin scans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.errors import InvalidInputError
from app.models.graph import Outputs
from app.models.manifest import ValueTarget
from app.models.model import Model
from app.prediction.correction import Correction, SpectralTransfer
from app.quality.corrections.allowances import guessing_error, pack_transfer
from app.quality.corrections.pairs import MIN_SAMPLES
from app.quality.corrections.slope_bias import fit_adjustment, since_last_step, slips
from app.quality.corrections.transfer import offset_only
from app.spectra.spectrum import Floats, Spectrum

# With fewer of its scans `ok` than this, it is the instrument that the model does not know.
KNOWN_SHARE = 0.7
# A scan this many times further from the others than most is of something else.
STRAY = 6.0


@dataclass(frozen=True)
class LabSample:
    """A lab value, and the rows of its scans."""

    value_id: int
    target: str
    value: float
    rows: list[int]


def adjust_to_lab(
    model: Model,
    start: Correction,
    spectra: Sequence[Spectrum],
    samples: Sequence[LabSample],
    *,
    find_step: bool = False,
) -> Correction:
    """`start`, which has at most a transfer, with adjustments. `samples` are in order of time."""
    values, covariates = model.aligner(spectra)

    def run(correction: Correction) -> tuple[Outputs, list[str]]:
        outputs = correction.after(model.run(correction.before(values), covariates))
        return outputs, [result.status for result in model.judge(outputs, covariates)]

    outputs, statuses = run(start)
    by_target: dict[str, list[LabSample]] = {}
    for sample in samples:
        by_target.setdefault(sample.target, []).append(sample)
    if find_step:
        for name, own in by_target.items():
            by_target[name] = own[since_last_step(np.subtract(*_pairs(own, outputs))) :]

    rows = sorted({row for own in by_target.values() for sample in own for row in sample.rows})
    count = max(map(len, by_target.values()))
    # Centring moves every target's value, so each needs lab values to bring it back.
    if (
        start.transfer is None
        and np.mean([statuses[row] == "ok" for row in rows]) < KNOWN_SHARE
        and len(by_target) == len(model.manifest.targets)
        and count >= MIN_SAMPLES
    ):
        centring = _centre(model, values[rows], covariates[rows], count)
        start = start.model_copy(update={"transfer": centring})
        outputs, statuses = run(start)

    adjustments = {}
    used: list[int] = []
    for target in model.manifest.targets:
        if isinstance(target, ValueTarget) and target.name in by_target:
            own = [
                s for s in by_target[target.name] if all(statuses[r] != "rejected" for r in s.rows)
            ]
            wrong = slips(np.subtract(*_pairs(own, outputs)), guessing_error(target) / 2)
            own = [sample for sample, is_slip in zip(own, wrong, strict=True) if not is_slip]
            adjustments[target.name] = line = fit_adjustment(target.name, *_pairs(own, outputs))
            used += [sample.value_id for sample in own]
            if not line.scatter < guessing_error(target):
                raise InvalidInputError(
                    f"After a slope and bias, {target.name} would still differ from the lab by "
                    f"{line.scatter:.3g}, which is no better than guessing.",
                    "Check the lab values and their matches, or derive a transfer.",
                )
    return start.model_copy(update={"adjustments": adjustments, "lab_values": sorted(used)})


def _pairs(samples: Sequence[LabSample], outputs: Outputs) -> tuple[Floats, Floats]:
    predicted = [outputs[sample.target][sample.rows].mean(dtype=np.float64) for sample in samples]
    return np.array(predicted), np.array([sample.value for sample in samples])


def _centre(model: Model, values: Floats, covariates: Floats, samples: int) -> SpectralTransfer:
    """Moves the instrument's mean spectrum onto the calibration's, so that its checks work again.

    That also takes out how these samples differ from the calibration's; the bias puts it back.
    """
    spectra = values.astype(np.float64)
    distances = np.linalg.norm(np.diff(spectra - np.median(spectra, axis=0)), axis=1)
    kept = distances <= STRAY * np.median(distances)
    spectra, mean = spectra[kept], spectra[kept].mean(axis=0)
    wanted = np.array(model.manifest.envelope.mean)
    # Each scan less the mean of the others.
    held_out = wanted + (spectra - mean) * len(spectra) / (len(spectra) - 1)
    outputs = model.run(held_out.astype(np.float32), covariates[kept])
    return pack_transfer(model, offset_only(wanted - mean), {}, samples, outputs)
