"""From a cube's labels to its result: shares, status and reasons, and the finding."""

import numpy as np

from app.errors import InvalidInputError
from app.imaging.adulteration import Tally, judge_adulteration
from app.imaging.bulk import BulkReview
from app.imaging.class_map import class_colours
from app.imaging.classifiers import DEFECTIVE, Classifier
from app.imaging.cube import Labels
from app.imaging.cube_result import Adulteration, CubeResult, CubeSummary, PixelCounts
from app.imaging.scene import Scene
from app.models.model import Model
from app.models.result import Status
from app.models.targets import ClassTarget

# Shares of the sample that match no class, or are defective.
SUSPECT_ABOVE = 0.05
REJECT_ABOVE = 0.5
LEAST_ACCURACY = 0.9


def summarise(
    model: Model,
    target: ClassTarget,
    scene: Scene,
    classifier: Classifier,
    bulk: BulkReview,
    labels: Labels,
    tally: Tally,
) -> CubeResult:
    sample, defective = int(tally.seen.sum()), int(np.count_nonzero(labels == DEFECTIVE))
    if not sample:
        raise InvalidInputError(
            "No pixel of the sample has a value in every band that is needed: "
            "each is saturated, dead, missing or black.",
            "Check the exposure, and the white and dark frames.",
            field="data",
        )
    *shares, unknown = (tally.seen / sample).tolist()
    doubts = _doubts(model, classifier, unknown, defective / (sample + defective)) + bulk.doubts
    reasons = doubts + bulk.remarks
    if classifier.level and classifier.level.accuracy < LEAST_ACCURACY:
        wrong = 1 - classifier.level.accuracy
        reasons.append(f"At this noise, up to {wrong:.0%} of pixels may get the wrong class.")
    status: Status = "rejected" if unknown > REJECT_ABOVE else "suspect" if reasons else "ok"

    cube = scene.cube
    return CubeResult(
        model=model.identity,
        status=status,
        reasons=reasons,
        predictions=None,
        target=target.name,
        fractions=dict(zip(target.classes, shares, strict=True)),
        unknown_fraction=unknown,
        masked_fraction=1 - sample / labels.size,
        adulteration=_finding(model, target, classifier, bulk, tally, doubts),
        pixels=PixelCounts(sample, labels.size - sample - defective, defective),
        cube=CubeSummary(cube.lines, cube.samples, cube.bands, cube.simulated),
        legend=class_colours(target.classes),
        diagnostics={} if classifier.noise is None else {"noise": classifier.noise},
    )


def _finding(
    model: Model,
    target: ClassTarget,
    classifier: Classifier,
    bulk: BulkReview,
    tally: Tally,
    doubts: list[str],
) -> Adulteration | None:
    if target.pure_class is None:
        return None
    if not bulk.means:
        doubts = [*doubts, "The sample has too few pixels for a finding."]
    if not model.manifest.fit_for_use:
        doubts = [*doubts, f"The validation of {model.name} found it unfit for use."]
    pure = target.classes.index(target.pure_class)
    found = judge_adulteration(
        target.classes, pure, tally, classifier.level, doubts=doubts, reservations=bulk.reservations
    )
    if model.manifest.trained_on == "simulated":
        found.summary += " The model is simulated: this says nothing of real samples."
    return found


def _doubts(model: Model, classifier: Classifier, unknown: float, defective: float) -> list[str]:
    doubts = []
    if unknown > SUSPECT_ABOVE:
        doubts.append(f"{unknown:.0%} of the sample matches no class that {model.name} knows.")
    if defective > SUSPECT_ABOVE:
        doubts.append(f"{defective:.0%} of the sample was left out as saturated, dead or missing.")
    if classifier.level and classifier.noise and classifier.noise > classifier.level.noise:
        doubts.append(
            f"The pixels' noise is {classifier.noise:.2g}, and the model was tried only up to "
            f"{classifier.level.noise:.2g}. Lengthen the exposure."
        )
    return doubts
