"""From a cube to a class for each pixel, the classes' shares, and a finding."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from app.errors import InvalidInputError
from app.imaging.adulteration import Tally, judge_adulteration, mirror
from app.imaging.background import confirm_background, find_background, with_fringe
from app.imaging.bulk import BulkReview, review_bulk
from app.imaging.class_map import class_colours
from app.imaging.classifiers import (
    BACKGROUND,
    DEFECTIVE,
    UNKNOWN,
    Classifier,
    main_graph_classifier,
    pixel_graph_classifier,
)
from app.imaging.cube import Labels
from app.imaging.cube_result import Adulteration, CubeResult, CubeSummary, PixelCounts
from app.imaging.flat_field import CorrectedCube
from app.imaging.scene import Scene
from app.imaging.survey import survey
from app.models.model import Model
from app.models.targets import ClassTarget
from app.spectra.spectrum import Floats, Indices, Quantity, Spectrum

# Limits on the share of the sample that matches no class, or is defective.
SUSPECT_ABOVE = 0.05
REJECT_ABOVE = 0.5
LEAST_ACCURACY = 0.9


@dataclass(frozen=True)
class CubeOptions:
    """`target` chooses among several class targets; the first is the default."""

    quantity: Quantity | None = None
    covariates: Mapping[str, float] = field(default_factory=dict)
    target: str | None = None


def analyse_cube(
    model: Model, corrected: CorrectedCube, options: CubeOptions | None = None
) -> tuple[CubeResult, Labels]:
    """The result, and the labels [lines, samples] from which its map is drawn."""
    options = options or CubeOptions()
    target = class_target(model, options.target)
    named = Spectrum(np.empty(0), covariates=options.covariates)
    covariates = np.array([model.aligner.covariates(named)], np.float32)
    scene = Scene(corrected, model.aligner, model.name, options.quantity)

    brightness = scene.brightness()
    background = find_background(brightness)
    surveyed = survey(scene, np.isfinite(brightness) & ~background)
    if model.pixel_graph and model.pixel_graph.manifest.target == target.name:
        classifier = pixel_graph_classifier(model.pixel_graph, surveyed)
    else:
        classifier = main_graph_classifier(model, target.name, covariates)
    bulk = review_bulk(model, target, covariates, surveyed, classifier)

    pure = None if target.pure_class is None else target.classes.index(target.pure_class)
    labels, mirrored = _label_pixels(scene, classifier, pure, bulk.means)
    labels[np.isin(labels, bulk.foreign)] = UNKNOWN
    background = confirm_background(background, labels >= 0, brightness)
    if pure is not None:
        # Part sample and part dish can look like an adulterant.
        background |= with_fringe(background) & (labels != pure)
    labels[background] = BACKGROUND
    tally = Tally(_count(labels, target), _count(mirrored[labels == pure], target))
    sample, defective = int(tally.seen.sum()), int(np.count_nonzero(labels == DEFECTIVE))
    if not sample:
        raise InvalidInputError(
            "No pixel of the sample has a value in every band that is needed: "
            "each is saturated, dead, missing or black.",
            "Check the exposure, and the white and dark frames.",
            code="no_usable_pixel",
            field="data",
        )
    *shares, unknown = (tally.seen / sample).tolist()
    doubts = _doubts(model, classifier, unknown, defective / (sample + defective)) + bulk.doubts
    reasons = doubts + bulk.remarks
    if classifier.level and classifier.level.accuracy < LEAST_ACCURACY:
        wrong = 1 - classifier.level.accuracy
        reasons.append(f"At this noise, up to {wrong:.0%} of pixels may get the wrong class.")

    cube = scene.cube
    result = CubeResult(
        model=model.identity,
        status="rejected" if unknown > REJECT_ABOVE else "suspect" if reasons else "ok",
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
    return result, labels


def class_target(model: Model, name: str | None) -> ClassTarget:
    targets = model.manifest.class_targets
    if not targets:
        raise InvalidInputError(
            "{model} predicts no classes, and a cube needs a model of classes.",
            "Use overtone extract to get spectra from the cube.",
            code="cube_needs_classes",
            field="task",
            model=model.name,
        )
    for target in targets:
        if name in (None, target.name):
            return target
    raise InvalidInputError(
        "{model} has no class target {name!r}.",
        "It has: {targets}.",
        code="unknown_class_target",
        field="target",
        model=model.name,
        name=name,
        targets=", ".join(target.name for target in targets),
    )


def _label_pixels(
    scene: Scene, classifier: Classifier, pure: int | None, means: Mapping[int, Floats]
) -> tuple[Labels, Labels]:
    """Each pixel's label and, for those of the pure class, the label of its mirror image."""
    labels = np.empty((scene.cube.lines, scene.cube.samples), np.int16)
    mirrored = np.full_like(labels, DEFECTIVE)
    read = scene.reader(classifier.points)
    for lines in scene.cube.blocks():
        pixels = read(lines)
        found = classifier(pixels)
        labels[lines].ravel()[:] = found
        if pure is not None and pure in means and (own := found == pure).any():
            images = mirror(pixels[own], means[pure][classifier.points])
            mirrored[lines].ravel()[own] = classifier(images)
    return labels, mirrored


def _count(labels: Labels, target: ClassTarget) -> Indices:
    """Pixels of each class, and last the unknown ones."""
    counts = np.bincount(labels[labels >= 0], minlength=len(target.classes))
    return np.append(counts, np.count_nonzero(labels == UNKNOWN))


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
    if not model.manifest.is_fit(target):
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
