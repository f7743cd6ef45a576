"""What training needs from every kind of target, once a recipe has fitted it."""

from abc import ABC, abstractmethod

import numpy as np

from app.models import targets
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.recipe import Fit
from training.report.sections import Findings, Pairs
from training.trust.value_checks import ValueChecks


class ValidatedTarget(ABC):
    """A fit, with the uncertainty that its held-out predictions show.

    `data` came from `for_target`. `held_out` follows its rows, and `known` are those that have one.
    """

    metrics: dict[str, float]
    value_checks: ValueChecks | None = None

    def __init__(self, data: Dataset, fit: Fit) -> None:
        self.data, self.fit, self.name = data, fit, data.target.name
        if fit.held_out is None or np.isnan(fit.held_out).all():
            raise ValueError(f"The fit of {self.name} has no held-out predictions.")
        self.held_out: Floats = fit.held_out.astype(np.float64)
        self.known = np.flatnonzero(np.isfinite(self.held_out.reshape(len(data), -1)).all(axis=1))

    @abstractmethod
    def outputs(self, predicted: Floats, scores: Floats) -> dict[str, Floats]:
        """The graph's outputs, from the fit's answer and the checks' scores. Traceable."""

    @abstractmethod
    def describe(self) -> targets.Target:
        """The manifest's entry."""

    @abstractmethod
    def fitness(self) -> tuple[bool, str]:
        """Whether the target may pass or fail a product, and the finding that says why."""

    @abstractmethod
    def findings(self, pairs: Pairs, most_dots: int) -> Findings:
        """The report's charts and tables of predictions against reference values."""
