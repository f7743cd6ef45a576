"""One of several classes: its probabilities, its criteria for use and its part of the report."""

import numpy as np
from scipy.special import bdtrc

from app.models.doubt import doubt_of
from app.models.targets import ClassTarget
from app.spectra.spectrum import Floats
from app.text.names import listing
from training.data.dataset import Dataset
from training.evaluation.figures_of_merit import (
    class_scores,
    classification_metrics,
    confusion_matrix,
)
from training.evaluation.fitness import Criterion, criteria_on_test_set
from training.evaluation.test_set import Score
from training.recipe import Fit
from training.report.blocks import Block, Heading, Paragraph, Row, Styled, Table
from training.report.sections import MOST_LISTED, fit_section, metrics_table
from training.targets.validated import ValidatedTarget
from training.trust import probabilities
from training.trust.control_limits import specimens
from training.trust.outlier_checks import Diagnosis
from training.wording import Share, Text, Wording

# How much of the way from guessing to perfect a classifier must get, and the chance of luck.
LEAST_SKILL, LUCK = 0.6, 0.05
# A label is suspect when another class is this probable.
SUSPECT_PROBABILITY = 0.9
# With more classes, a list of the confusions replaces their matrix, or its headings are turned.
MOST_MATRIX_CLASSES, MOST_LEVEL_HEADINGS = 24, 6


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

    def outputs(self, predicted: Floats, diagnosis: Diagnosis) -> dict[str, Floats]:
        temperatures = self.temperature * doubt_of(diagnosis.scores)[:, None]
        return {self.name: probabilities.temperature_scaled(predicted, temperatures)}

    def describe(self) -> ClassTarget:
        return ClassTarget(
            name=self.name,
            classes=list(self.data.target.classes),
            plausible_above=self.threshold,
            pure_class=self.data.target.pure_class,
            metrics=self.metrics,
        )

    def criteria(self, test: Score | None) -> list[Criterion]:
        """By balanced accuracy, which naming the commonest class every time cannot raise."""
        name, chance = self.name, 1 / len(self.data.target.classes)
        needed = Share(chance + LEAST_SKILL * (1 - chance))
        required, found = Text("at_least", limit=needed), Share(self.metrics["balanced_accuracy"])
        key = "accuracy_met" if found >= needed else "accuracy_not_met"
        finding = Text(key, name=name, share=found, chance=Share(chance), needed=needed)
        # Repeat scans are no new evidence, so luck is reckoned by samples.
        samples = int(specimens(self.data.groups, self.data.target.labels).max()) + 1
        luck = Share(bdtrc(round(found * samples) - 1, samples, chance))
        lucky = Text("luck_finding", name=name, samples=samples)
        criteria = [
            Criterion(Text("held_out_accuracy"), required, found, found >= needed, finding, True)
        ]
        if found >= needed:
            unlikely = Text("at_most", limit=Share(LUCK))
            criteria.append(Criterion(Text("luck"), unlikely, luck, luck <= LUCK, lucky))
        if test and test.answered["n"]:
            found = Share(test.answered["balanced_accuracy"])
            finding = Text("test_accuracy_finding", name=name, share=found, needed=needed)
            criteria.append(
                Criterion(Text("test_accuracy"), required, found, found >= needed, finding, True)
            )
        return criteria + criteria_on_test_set(name, test)

    def remarks(self, test: Score | None) -> list[Text]:
        remarks = [Text("classes", classes=listing(self.data.target.classes))]
        if names := dict.fromkeys(str(row[0]) for row in self._suspects()):
            remarks.append(Text("suspects_named", name=self.name, samples=listing(names, 10)))
        return remarks

    def section(self, test: Score | None) -> list[Block]:
        blocks: list[Block] = [
            Heading(Text("figures")),
            metrics_table({"held_out": self.metrics, **(test.rows("test") if test else {})}),
            Paragraph(Text("held_out_method"), "soft"),
            *self._confusions("held_out", self.data.target.values, self.held_out),
        ]
        if test:
            blocks += self._confusions("test", test.data.target.values, test.outputs[self.name])
        blocks.append(Heading(Text("suspect_labels_heading")))
        if suspects := self._suspects():
            header = [Text(key) for key in ("sample", "label", "predicted", "probability")]
            blocks += [
                Paragraph(Text("suspect_labels"), "soft"),
                Table(header, suspects, most=MOST_LISTED),
            ]
        else:
            blocks.append(Paragraph(Text("no_suspect_labels"), "soft"))
        return blocks + fit_section(self.data, self.fit)

    def _suspects(self) -> list[Row]:
        classes, labels = self.data.target.classes, self.data.target.labels
        shares = np.nan_to_num(self.held_out)
        guesses = shares.argmax(axis=1)
        sureness = shares.max(axis=1) * (guesses != labels)
        return [
            (self.data.sample_ids[row], classes[labels[row]], classes[guesses[row]], sureness[row])
            for row in np.argsort(-sureness)
            if sureness[row] > SUSPECT_PROBABILITY
        ]

    def _confusions(self, kind: str, labels: Floats, shares: Floats) -> list[Block]:
        classes, counts = self.data.target.classes, confusion_matrix(labels, shares)
        scores = class_scores(counts)
        ends = np.column_stack([scores["recall"], scores["precision"]]).tolist()
        heading, last = (
            Heading(Text("confusions", set=Text(kind))),
            [Text("recall"), Text("precision")],
        )
        rows: list[Row] = []
        if len(classes) <= MOST_MATRIX_CLASSES:
            for true, row in enumerate(counts.tolist()):
                styles = ("hit" if guess == true else "miss" for guess in range(len(row)))
                cells = (
                    Styled(n, style if n else "zero") for n, style in zip(row, styles, strict=True)
                )
                rows.append([classes[true], *cells, *ends[true]])
            header: list[Wording] = [Text("true_class"), *classes, *last]
            table = Table(header, rows, "turned" if len(classes) > MOST_LEVEL_HEADINGS else "")
            return [heading, Paragraph(Text("confusions_method"), "soft"), table]
        for true, row in enumerate(counts - np.diag(counts.diagonal())):
            others = ", ".join(
                f"{classes[to]} ({row[to]})" for to in np.argsort(-row)[:3] if row[to]
            )
            rows.append([classes[true], int(counts[true].sum()), others, *ends[true]])
        return [heading, Table([Text("true_class"), Text("n"), Text("mistaken_for"), *last], rows)]
