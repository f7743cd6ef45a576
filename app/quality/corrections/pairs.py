"""Samples that were scanned on both instruments, paired by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.errors import InvalidInputError, TooLargeError, excerpt
from app.models.graph import Outputs
from app.models.model import Model
from app.spectra.spectrum import Floats, Indices, Spectrum

MIN_SAMPLES = 8
MAX_SCANS = 200


@dataclass(frozen=True)
class Pairs:
    """One row for each scan on the instrument to correct; `samples` indexes `names`.

    `wanted` and `wanted_outputs` are the means of that sample's scans on the reference
    instrument, and of the graph's outputs for them.
    """

    names: Sequence[str]
    samples: Indices
    given: Floats
    covariates: Floats
    wanted: Floats
    wanted_outputs: Outputs

    @property
    def count(self) -> int:
        return len(np.unique(self.samples))

    def without(self, samples: Indices) -> Self:
        keep = ~np.isin(self.samples, samples)
        return type(self)(
            self.names,
            self.samples[keep],
            self.given[keep],
            self.covariates[keep],
            self.wanted[keep],
            {name: output[keep] for name, output in self.wanted_outputs.items()},
        )


def in_common(
    reference: Sequence[Spectrum], instrument: Sequence[Spectrum]
) -> tuple[list[Spectrum], list[Spectrum]]:
    """The scans of those samples that both instruments measured."""
    if not all(scan.sample_id for scan in (*reference, *instrument)):
        raise InvalidInputError(
            "A transfer scan has no sample_id, so it cannot be paired.",
            "Give each sample the same name on both instruments.",
            field="sample_id",
        )
    names = {_name(scan) for scan in reference} & {_name(scan) for scan in instrument}
    if len(names) < MIN_SAMPLES:
        raise InvalidInputError(
            f"Only {len(names)} samples were scanned on both instruments; a transfer needs "
            f"{MIN_SAMPLES}, and 15 to 20 is better.",
            "Check that each sample has the same sample_id on both.",
            field="sample_id",
        )
    first, second = ([s for s in side if _name(s) in names] for side in (reference, instrument))
    if (most := max(len(first), len(second))) > MAX_SCANS:
        raise TooLargeError(
            f"One instrument has {most} transfer scans; the limit is {MAX_SCANS}.",
            "Choose 15 to 20 samples that span the product's range.",
        )
    return first, second


def pair_up(model: Model, reference: Sequence[Spectrum], instrument: Sequence[Spectrum]) -> Pairs:
    reference, instrument = in_common(reference, instrument)
    wanted, wanted_covariates = model.aligner(reference)
    given, covariates = model.aligner(instrument)
    outputs = model.run(wanted, wanted_covariates)
    for scan, result in zip(reference, model.judge(outputs, wanted_covariates), strict=True):
        if result.status == "rejected":
            raise InvalidInputError(
                f"{model.name} rejects the reference scan of {excerpt(scan.sample_id)}.",
                "The reference must be an instrument that the model knows. "
                "Check that the two are not swapped, or leave that sample out.",
                field="reference",
            )
    names = {_name(scan): str(scan.sample_id) for scan in instrument}
    number = {name: index for index, name in enumerate(names)}
    samples = np.array([number[_name(scan)] for scan in instrument])
    same = samples[:, None] == [number[_name(scan)] for scan in reference]
    averaging = same / same.sum(axis=1, keepdims=True)
    return Pairs(
        names=list(names.values()),
        samples=samples,
        given=given.astype(np.float64),
        covariates=covariates,
        wanted=averaging @ wanted,
        wanted_outputs={name: np.tensordot(averaging, out, 1) for name, out in outputs.items()},
    )


def _name(scan: Spectrum) -> str:
    return str(scan.sample_id).strip().casefold()
