"""Checks the mean spectrum of each of a cube's main classes with the model's main graph.

A foreign material can pass in single pixels, which are noisy, and still stand out in their mean.
"""

from dataclasses import dataclass, field

import numpy as np

from app.imaging.classifiers import Classifier
from app.models.model import Model
from app.models.targets import ClassPrediction, ClassTarget
from app.spectra.spectrum import Floats

BULK_SHARE = 0.2
# As many as a calibration region holds; the mean of fewer would be rejected for its noise.
FEWEST_PIXELS = 300


@dataclass(frozen=True)
class BulkReview:
    """`means` are by class number, and `foreign` lists the classes whose mean was rejected.

    `doubts` make any finding inconclusive, `reservations` only "not detected", and `remarks` none.
    """

    means: dict[int, Floats] = field(default_factory=dict)
    foreign: list[int] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    reservations: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def review_bulk(
    model: Model, target: ClassTarget, covariates: Floats, surveyed: Floats, classifier: Classifier
) -> BulkReview:
    review = BulkReview()
    labels = classifier(surveyed[:, classifier.points])
    for label, name in enumerate(target.classes):
        own = labels == label
        if own.sum() < max(FEWEST_PIXELS, BULK_SHARE * len(labels)):
            continue
        mean = surveyed[own].mean(axis=0, dtype=np.float64).astype(np.float32)
        review.means[label] = mean
        (result,) = model.judge(model.run(mean[None], covariates), covariates)
        prediction = (result.predictions or {}).get(target.name)
        if not isinstance(prediction, ClassPrediction):
            review.foreign.append(label)
            finding = f"The mean of the pixels that resemble {name} is foreign."
            review.doubts.append(" ".join([finding, *result.reasons]))
        elif name != prediction.label and name not in prediction.plausible:
            review.doubts.append(
                f"The mean of the pixels that resemble {name} is more like {prediction.label}."
            )
        elif result.status == "suspect":
            finding = f"The mean of the pixels that resemble {name} is unusual."
            review.remarks.append(" ".join([finding, *result.reasons]))
        if name == target.pure_class:
            review.reservations.extend(_signs_of_blending(model, target, mean))
    return review


def _signs_of_blending(model: Model, target: ClassTarget, mean: Floats) -> list[str]:
    """Grains much finer than a pixel never make up most of one, but they move the mean."""
    graph = model.pixel_graph
    if graph is None or graph.manifest.target != target.name or not graph.manifest.blend_above:
        return []
    parts = graph.blend(mean)
    excess = parts / graph.manifest.blend_above
    likeliest = int(excess.argmax())
    if excess[likeliest] <= 1:
        return []
    return [
        f"No adulterant stands out in single pixels, but their mean is like {target.pure_class} "
        f"evenly blended with {parts[likeliest]:.0%} {target.classes[likeliest]}. "
        "Have the lab test it."
    ]
