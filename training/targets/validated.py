"""What training needs from every kind of target, once a recipe has fitted it."""

from abc import ABC, abstractmethod

import numpy as np

from app.models import targets
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.evaluation.fitness import Criterion
from training.evaluation.test_set import Score
from training.recipe import Fit
from training.report.blocks import Block
from training.trust.outlier_checks import Diagnosis
from training.wording import Text


class ValidatedTarget(ABC):
    """A fit, with the uncertainty that its held-out predictions show.

    `data` came from `for_target`. `held_out` follows its rows, and `known` are those that have one.
    A `test` is the target's score on the test set, where that has reference values for it.
    """

    metrics: dict[str, float]

    def __init__(self, data: Dataset, fit: Fit) -> None:
        self.data, self.fit, self.name = data, fit, data.target.name
        if fit.held_out is None or np.isnan(fit.held_out).all():
            raise ValueError(f"The fit of {self.name} has no held-out predictions.")
        self.held_out: Floats = fit.held_out.astype(np.float64)
        self.known = np.flatnonzero(np.isfinite(self.held_out.reshape(len(data), -1)).all(axis=1))

    @abstractmethod
    def outputs(self, predicted: Floats, diagnosis: Diagnosis) -> dict[str, Floats]:
        """The graph's outputs for this target, from the fit's answer. Traceable."""

    @abstractmethod
    def describe(self) -> targets.Target:
        """The manifest's entry, less its fitness and test figures."""

    @abstractmethod
    def criteria(self, test: Score | None) -> list[Criterion]:
        """What the target must meet to pass or fail a product."""

    @abstractmethod
    def remarks(self, test: Score | None) -> list[Text]:
        """What the terminal says beside the figures, such as which lab values to check."""

    @abstractmethod
    def section(self, test: Score | None) -> list[Block]:
        """The target's part of the report."""

    def left_out(self) -> list[tuple[str, Text]]:
        """The samples whose reference value was set aside, each with the reason."""
        return []

    def appendix(self, test: Score | None) -> list[Block]:
        """Long tables, which follow the report's signatures."""
        return []
