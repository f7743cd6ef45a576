"""Spectra with their reference values, as recipes receive them."""

from dataclasses import dataclass, replace

import numpy as np

from app.models.manifest import TrainedOn
from app.spectra.spectrum import AxisUnit, Floats, Indices, Quantity


@dataclass(frozen=True)
class Target:
    """Reference values [scans], NaN where blank. For classes they index `classes`."""

    name: str
    values: Floats
    classes: tuple[str, ...] = ()
    unit: str | None = None
    pure_class: str | None = None

    @property
    def labels(self) -> Indices:
        return self.values.astype(np.intp)

    @property
    def responses(self) -> Floats:
        """[scans, 1] values, or [scans, classes] of ones and zeros."""
        return np.eye(len(self.classes))[self.labels] if self.classes else self.values[:, None]


@dataclass(frozen=True)
class Dataset:
    """`spectra` is [scans, points] and `covariates` [scans, len(covariate_names)].

    Scans that share a number in `groups` are one sample, and stay on one side of every split.
    """

    spectra: Floats
    axis: Floats
    axis_unit: AxisUnit
    quantity: Quantity
    sample_ids: tuple[str, ...]
    groups: Indices
    targets: tuple[Target, ...]
    covariates: Floats
    covariate_names: tuple[str, ...] = ()
    trained_on: TrainedOn = "measured"
    group_name: str | None = None

    def __len__(self) -> int:
        return len(self.spectra)

    @property
    def target(self) -> Target:
        """The one target of a dataset that came from `for_target`."""
        (only,) = self.targets
        return only

    def take(self, rows: Indices) -> "Dataset":
        return replace(
            self,
            spectra=self.spectra[rows],
            sample_ids=tuple(self.sample_ids[row] for row in rows),
            groups=self.groups[rows],
            targets=tuple(replace(each, values=each.values[rows]) for each in self.targets),
            covariates=self.covariates[rows],
        )

    def for_target(self, target: Target) -> "Dataset":
        """Only this target, and only the scans that have a reference value for it."""
        return replace(self, targets=(target,)).take(np.flatnonzero(~np.isnan(target.values)))
