"""How far the model's checks must stretch for a corrected instrument's ordinary spectra."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from app.models import checks
from app.models.graph import Outputs
from app.models.manifest import DEVIATION_OUTPUT, DIAGNOSTICS_OUTPUT, ValueTarget
from app.models.model import Model
from app.prediction.correction import PackedArray, SpectralTransfer, TransferError
from app.quality.corrections.transfer import Transfer
from app.quality.distributions import t_critical
from app.spectra.spectrum import Floats

NOT_THE_INSTRUMENT = (checks.RANGE, checks.COVARIATE, checks.SATURATION)
# One odd scan must not blind a check to everything that is less odd.
MOST_MEDIANS = 3.0


def guessing_error(target: ValueTarget) -> float:
    """Evenly spread over the calibration's range, values lie this far from its middle."""
    return float((target.high - target.low) / 12**0.5)


def pack_transfer(
    model: Model,
    transfer: Transfer,
    errors: Mapping[str, TransferError],
    samples: int,
    held_out: Outputs,
    reference: Outputs | None = None,
) -> SpectralTransfer:
    """`held_out` is the graph's answer for scans that were transferred without their own help.

    A sample that is extreme on the `reference` instrument too stretches nothing.
    """
    reach = t_critical(samples - 1) * (1 + 1 / samples) ** 0.5

    def edges(outputs: Outputs) -> Floats:
        """The score that few further scans would pass."""
        scores = _scores(outputs)
        found: Floats = scores.mean(axis=0) + reach * scores.std(axis=0, ddof=1)
        return found

    manifest = model.manifest
    limits = np.array([*(check.suspect_above for check in manifest.checks), 1.0])
    if reference is not None:
        limits = np.maximum(limits, edges(reference))
    needed = np.minimum(edges(held_out), MOST_MEDIANS * np.median(_scores(held_out), axis=0))
    *stretches, for_deviation = np.maximum(needed / limits, 1).tolist()
    return SpectralTransfer(
        arrays={name: PackedArray.of(array) for name, array in asdict(transfer).items()},
        samples=samples,
        errors={
            target.name: errors.get(target.name, TransferError()).model_copy(
                update={"growth": target.metrics.get("half_width_growth", 0.0)}
            )
            for target in manifest.targets
            if target.kind == "value"
        },
        class_targets=[target.name for target in manifest.targets if target.kind == "class"],
        allowances=[
            (check.name, 1.0 if check.name in NOT_THE_INSTRUMENT else stretch)
            for check, stretch in zip(manifest.checks, stretches, strict=True)
        ],
        deviation_allowance=for_deviation,
    )


def _scores(outputs: Outputs) -> Floats:
    """[scans, checks + 1]: each check, and then the worst band's deviation."""
    worst_band = np.abs(outputs[DEVIATION_OUTPUT]).max(axis=1)
    return np.column_stack([outputs[DIAGNOSTICS_OUTPUT], worst_band])
