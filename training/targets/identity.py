"""A library of materials: what it tells apart, its criteria for use and its part of the report."""

import numpy as np

from app.models.targets import IdentityTarget, Material
from app.spectra.spectrum import Floats
from app.text.names import listing
from training.data.dataset import Dataset
from training.evaluation.figures_of_merit import identity_metrics
from training.evaluation.fitness import Criterion, criteria_on_test_set
from training.evaluation.test_set import Score
from training.identity.library import Distances
from training.identity.selectivity import BLEND_SHARES, NEIGHBOURS, Neighbour, judge_selectivity
from training.recipe import Fit
from training.report.blocks import Block, Heading, Paragraph, Row, Table
from training.report.sections import MOST_LISTED, metrics_table
from training.targets.validated import ValidatedTarget
from training.trust.outlier_checks import Diagnosis
from training.wording import Share, Text, Wording

# A claim that cannot be told goes to review, so a few confusions do a library no harm.
LEAST_IDENTIFIED = 0.5
LEAST_TEST_SENSITIVITY, MOST_TEST_FALSE_PASSES = 0.75, 0.05
# With fewer samples, a limit is a rough guess at the stated rate of false rejection.
FEW_SAMPLES = 6
MOST_SAID = 10


class ValidatedLibrary(ValidatedTarget):
    def __init__(self, data: Dataset, fit: Fit, seed: int) -> None:
        super().__init__(data, fit)
        if not isinstance(fit.predict, Distances):
            raise TypeError(f"{self.name} was not fitted by the identity recipe.")
        labels, self._names = data.target.labels, data.target.classes
        self._library = fit.predict
        self._materials = [
            Material(
                name=name,
                samples=len(np.unique(data.groups[labels == label])),
                scans=int(np.sum(labels == label)),
                limit=self._library.materials[label].limits[-1],
            )
            for label, name in enumerate(self._names)
        ]
        self._selectivity = judge_selectivity(
            data.spectra, labels, self.held_out, self._library.materials, seed
        )
        self.metrics = identity_metrics(data.target.values, self.held_out)

    def outputs(self, predicted: Floats, diagnosis: Diagnosis) -> dict[str, Floats]:
        return {self.name: predicted}

    def describe(self) -> IdentityTarget:
        return IdentityTarget(
            name=self.name,
            materials=self._materials,
            false_rejection=self._library.false_rejection,
            metrics=self.metrics,
        )

    def criteria(self, test: Score | None) -> list[Criterion]:
        criteria = [_share("identified", self.metrics["identified"], least=LEAST_IDENTIFIED)]
        found = test.answered if test else {}
        if "sensitivity" in found:
            criteria.append(
                _share("test_sensitivity", found["sensitivity"], least=LEAST_TEST_SENSITIVITY)
            )
        if "false_passes" in found:
            criteria.append(
                _share("test_false_passes", found["false_passes"], most=MOST_TEST_FALSE_PASSES)
            )
        return criteria + criteria_on_test_set(self.name, test)

    def remarks(self, test: Score | None) -> list[Text]:
        remarks = [Text("materials", count=len(self._names), names=listing(self._names, MOST_SAID))]
        confusions = [
            Text("confusion", other=other, material=material, share=share)
            for other, material, share in self._confusions()
        ]
        remarks += confusions[:MOST_SAID]
        if len(confusions) > MOST_SAID:
            remarks.append(Text("more", count=len(confusions) - MOST_SAID))
        elif not confusions and len(self._names) > 1:
            remarks.append(Text("no_confusions"))
        return remarks + self._few_samples()

    def section(self, test: Score | None) -> list[Block]:
        rate = Share(self._library.false_rejection)
        blocks: list[Block] = [
            Heading(Text("figures")),
            metrics_table({"held_out": self.metrics, **(test.rows("test") if test else {})}),
            Paragraph(Text("identity_method", rate=rate), "soft"),
            *map(Paragraph, self._few_samples()),
            Heading(Text("confusable")),
        ]
        if confusions := self._confusions():
            header = [Text(key) for key in ("scans_of", "also_match", "share_of_scans")]
            blocks += [Paragraph(Text("confusable_method"), "soft"), Table(header, confusions)]
        else:
            blocks.append(Paragraph(Text("no_confusions" if self._names[1:] else "one_material")))
        keys = ("material", "samples", "n", "sensitivity", "specificity", "nearest_material")
        rows: list[Row] = [
            (
                material.name,
                material.samples,
                material.scans,
                Share(found.sensitivity),
                None if found.specificity is None else Share(found.specificity),
                tuple(map(self._at_distance, found.neighbours[:1])),
            )
            for material, found in zip(self._materials, self._selectivity, strict=True)
        ]
        blocks += [Heading(Text("each_material")), Table([*map(Text, keys)], rows, "long")]
        if self._names[1:]:
            blocks += self._blends()
        if removed := [
            (self.data.sample_ids[row], self._names[self.data.target.labels[row]])
            for row in self.fit.removed
        ]:
            table = Table([Text("sample"), Text("material")], removed, most=MOST_LISTED)
            blocks += [Heading(Text("removed")), Paragraph(Text("strays"), "soft"), table]
        return blocks

    def _confusions(self) -> list[tuple[str, str, Share]]:
        """Whose scans match which other material, and how many. Those just added come first."""
        added = self.data.added
        new = set() if added is None else set(self.data.target.labels[added].tolist())
        found = [
            (new.isdisjoint({label, other.material}), -other.accepted, other.material, label)
            for label, each in enumerate(self._selectivity)
            for other in each.neighbours
            if other.accepted
        ]
        return [
            (self._names[other], self._names[label], Share(-share))
            for _, share, other, label in sorted(found)
        ]

    def _blends(self) -> list[Block]:
        rows: list[Row] = [
            (name, *(self._seen(other) for other in each.neighbours[:NEIGHBOURS]))
            for name, each in zip(self._names, self._selectivity, strict=True)
        ]
        header: list[Wording] = [Text("material"), Text("nearest_material")]
        header += [""] * (len(rows[0]) - len(header))
        method = Paragraph(Text("blends_method"), "soft")
        return [Heading(Text("blends")), method, Table(header, rows, "long")]

    def _seen(self, other: Neighbour) -> Text:
        name = self._names[other.material]
        if other.seen_from is None:
            return Text("blend_unseen", name=name, share=f"{BLEND_SHARES[-1]:.0%}")
        return Text("blend_seen", name=name, share=f"{other.seen_from:.0%}")

    def _at_distance(self, other: Neighbour) -> Text:
        return Text("at_distance", name=self._names[other.material], distance=other.distance)

    def _few_samples(self) -> list[Text]:
        few = [each.name for each in self._materials if each.samples < FEW_SAMPLES]
        return [Text("few_lots", count=FEW_SAMPLES, names=listing(few, MOST_SAID))] if few else []


def _share(key: str, found: float, *, least: float = 0, most: float = 1) -> Criterion:
    required = Text("at_least", limit=Share(least)) if least else Text("at_most", limit=Share(most))
    finding = Text(f"{key}_finding", share=Share(found), required=required)
    return Criterion(Text(key), required, Share(found), least <= found <= most, finding, True)
