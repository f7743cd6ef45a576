"""One of several classes: its probabilities, its fitness for use and its part of the report."""

import numpy as np
from scipy.special import bdtrc

from app.models.doubt import doubt_of
from app.models.targets import ClassTarget
from app.spectra.spectrum import Floats
from training.data.dataset import Dataset
from training.evaluation.figures_of_merit import (
    class_scores,
    classification_metrics,
    confusion_matrix,
)
from training.recipe import Fit
from training.report.sections import Findings, Pairs, Table
from training.targets.validated import ValidatedTarget
from training.trust import probabilities
from training.trust.control_limits import specimens

# How much of the way from guessing to perfect a classifier must get, and the chance of luck.
LEAST_SKILL, LUCK = 0.6, 0.05
# A label is suspect when another class is this probable.
SUSPECT_PROBABILITY = 0.9
# With more classes, a list of the confusions replaces their matrix.
MOST_MATRIX_CLASSES = 24


class ValidatedClasses(ValidatedTarget):
    def __init__(self, data: Dataset, fit: Fit) -> None:
        super().__init__(data, fit)
        known = self.known
        labels, groups = data.target.labels[known], data.groups[known]
        self.temperature = probabilities.fit_temperature(self.held_out[known], labels, groups)
        self.held_out = probabilities.temperature_scaled(self.held_out, self.temperature)
        self.threshold = probabilities.plausible_threshold(self.held_out[known], labels, groups)
        coverage = probabilities.plausible_coverage(self.held_out[known], labels, self.threshold)
        self.metrics = classification_metrics(data.target.values, self.held_out)
        self.metrics["coverage"] = coverage

    def outputs(self, predicted: Floats, scores: Floats) -> dict[str, Floats]:
        temperatures = self.temperature * doubt_of(scores)[:, None]
        return {self.name: probabilities.temperature_scaled(predicted, temperatures)}

    def describe(self) -> ClassTarget:
        return ClassTarget(
            name=self.name,
            classes=list(self.data.target.classes),
            plausible_above=self.threshold,
            pure_class=self.data.target.pure_class,
            metrics=self.metrics,
        )

    def fitness(self) -> tuple[bool, str]:
        """By balanced accuracy, which naming the commonest class every time cannot raise."""
        accuracy, chance = self.metrics["balanced_accuracy"], 1 / len(self.data.target.classes)
        finding = (
            f"{self.name} is right for {accuracy:.1%} of held-out scans, averaged over its "
            f"classes, where guessing gives {chance:.0%}"
        )
        needed = chance + LEAST_SKILL * (1 - chance)
        if accuracy < needed:
            return False, f"{finding} and {needed:.0%} is needed"
        # Repeat scans are no new evidence, so luck is reckoned by samples.
        samples = specimens(self.data.groups, self.data.target.labels).max() + 1
        if bdtrc(round(accuracy * samples) - 1, samples, chance) > LUCK:
            return False, f"{finding}, but with only {samples} samples that may be luck"
        return True, finding

    def findings(self, pairs: Pairs, most_dots: int) -> Findings:
        classes, labels = self.data.target.classes, self.data.target.labels
        shares = np.nan_to_num(self.held_out)
        guesses = shares.argmax(axis=1)
        sureness = shares.max(axis=1) * (guesses != labels)
        suspects = [
            (self.data.sample_ids[row], classes[labels[row]], classes[guesses[row]], sureness[row])
            for row in np.argsort(-sureness)
            if sureness[row] > SUSPECT_PROBABILITY
        ]
        return Findings(
            Table(["Sample", "Label", "Predicted", "Probability"], suspects),
            confusions={kind: self._confusions(*pair) for kind, pair in pairs.items()},
        )

    def _confusions(self, labels: Floats, shares: Floats) -> Table:
        classes, counts = self.data.target.classes, confusion_matrix(labels, shares)
        scores = class_scores(counts)
        ends = np.column_stack([scores["recall"], scores["precision"]]).tolist()
        if len(classes) <= MOST_MATRIX_CLASSES:
            return Table(
                ["True class", *classes, "Recall", "Precision"],
                [[name, *counts[at].tolist(), *ends[at]] for at, name in enumerate(classes)],
            )
        mistaken = [
            ", ".join(f"{classes[to]} ({row[to]})" for to in np.argsort(-row)[:3] if row[to])
            for row in counts - np.diag(counts.diagonal())
        ]
        scans = counts.sum(axis=1).tolist()
        return Table(
            ["True class", "Scans", "Mistaken for", "Recall", "Precision"],
            [[name, scans[at], mistaken[at], *ends[at]] for at, name in enumerate(classes)],
        )
