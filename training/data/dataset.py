"""Spectra with their reference values, as recipes receive them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from app.models.manifest import TrainedOn
from app.spectra.spectrum import AxisUnit, Floats, Indices, Quantity

Mask = np.typing.NDArray[np.bool_]


@dataclass(frozen=True)
class Target:
    """Reference values [scans], NaN where blank. For classes they index `classes`.

    The classes of a `library` are materials, which a scan may match or not, each by itself.
    """

    name: str
    values: Floats
    classes: tuple[str, ...] = ()
    unit: str | None = None
    pure_class: str | None = None
    library: bool = False

    @property
    def kind(self) -> Literal["value", "class", "identity"]:
        return "identity" if self.library else "class" if self.classes else "value"

    @property
    def known(self) -> Indices:
        """The rows that have a reference value."""
        return np.flatnonzero(~np.isnan(self.values))

    def reference(self, row: int) -> float | str:
        """One row's value, or the name of its class."""
        return self.classes[int(self.values[row])] if self.classes else float(self.values[row])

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
    `batches` numbers each scan's batch or day, where the table says. `added` marks the scans that
    `--extend` brought this time, and `added_before` numbers those of earlier extensions from 1.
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
    batches: Indices | None = None
    added: Mask | None = None
    added_before: Indices | None = None

    def __len__(self) -> int:
        return len(self.spectra)

    @property
    def target(self) -> Target:
        """The one target of a dataset that came from `for_target`."""
        (only,) = self.targets
        return only

    @property
    def additions(self) -> Indices:
        """For each scan, the number of the extension that brought it, or 0."""
        before = np.zeros(len(self), np.intp) if self.added_before is None else self.added_before
        return before if self.added is None else np.where(self.added, before.max() + 1, before)

    def take(self, rows: Indices) -> "Dataset":
        return replace(
            self,
            spectra=self.spectra[rows],
            sample_ids=tuple(self.sample_ids[row] for row in rows),
            groups=self.groups[rows],
            targets=tuple(replace(each, values=each.values[rows]) for each in self.targets),
            covariates=self.covariates[rows],
            batches=None if self.batches is None else self.batches[rows],
            added=None if self.added is None else self.added[rows],
            added_before=None if self.added_before is None else self.added_before[rows],
        )

    def as_served(self) -> "Dataset":
        """With the digits that a graph's float32 inputs hold, so that no fit relies on more."""
        spectra, covariates = (
            each.astype(np.float32).astype(np.float64) for each in (self.spectra, self.covariates)
        )
        return replace(self, spectra=spectra, covariates=covariates)

    def for_target(self, target: Target) -> "Dataset":
        """Only this target, and only the scans that have a reference value for it."""
        return replace(self, targets=(target,)).take(target.known)
