"""Made-up mixtures, and calibrations of them that answer as the service does."""

from dataclasses import replace

import numpy as np

from app.models.graph import Graph
from app.models.judgement import Judge
from app.models.manifest import MODEL_FILE
from training.data.dataset import Dataset, Target
from training.train import train

AXIS = np.linspace(1000, 1700, 141)
CENTRES = np.array([1060, 1170, 1290, 1400, 1480, 1610])


def band(centre, width=30):
    return np.exp(-0.5 * ((AXIS - centre) / width) ** 2)


BANDS = np.array([band(centre) for centre in CENTRES])


def mixtures(samples, seed, *, scans=1, classes=(), lab_error=lambda fat: 0.2, noise=5e-4):
    """The first band follows `fat`. With `classes`, each has its own bands raised instead."""
    random = np.random.default_rng(seed)
    fat = random.uniform(5, 25, samples)
    amounts = random.normal(0.3, 0.02, (samples, len(BANDS)))
    if classes:
        labels = np.arange(samples) % len(classes)
        amounts[np.arange(samples), labels] += 0.3
        target = Target("kind", np.repeat(labels, scans).astype(float), tuple(classes))
    else:
        amounts[:, 0] = 0.02 * fat
        lab = fat + lab_error(fat) * random.normal(size=samples)
        target = Target("fat", np.repeat(lab, scans), unit="%")
    groups = np.repeat(np.arange(samples), scans)
    spectra = (amounts @ BANDS)[groups] + random.normal(0.3, 0.01, (len(groups), 1))
    spectra += random.normal(0, noise, spectra.shape)
    names = tuple(f"sample-{group}" for group in groups)
    return Dataset(spectra, AXIS, "nm", "absorbance", names, groups, (target,), spectra[:, :0])


def with_temperature(data, low, high):
    temperatures = np.linspace(low, high, len(data))[:, None]
    return replace(data, covariates=temperatures, covariate_names=("temperature",))


class Served:
    """A PLS calibration, exported, that answers as the service does."""

    def __init__(self, data, **keywords):
        self.calibration = train(data, "pls", **keywords)
        self.graph = Graph(self.calibration.files[MODEL_FILE])
        self.judge = Judge("meat", self.calibration.manifest)

    def __call__(self, data, spectra=None):
        spectra = (data.spectra if spectra is None else spectra).astype(np.float32)
        covariates = data.covariates.astype(np.float32)
        return self.judge(self.graph(spectra, covariates), covariates)


def share(results, status):
    return np.mean([result.status == status for result in results])


def covered(results, data):
    """Whether each answered scan's interval holds its lab value."""
    name = data.target.name
    return np.array(
        [
            result.predictions[name].interval[0] <= lab <= result.predictions[name].interval[1]
            for result, lab in zip(results, data.target.values, strict=True)
            if result.predictions
        ]
    )
