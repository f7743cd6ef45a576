"""Small simulated data sets for the recipe auto."""

import numpy as np

from training.data.dataset import Dataset, Target


def mixtures(count, points=40, seed=0):
    """(spectra, the amounts of their four absorbers)."""
    random = np.random.default_rng(seed)
    bands = np.exp(-0.5 * ((np.linspace(0, 1, points) - np.c_[[0.15, 0.4, 0.6, 0.85]]) / 0.08) ** 2)
    amounts = random.uniform(0, 1, (count, 4))
    return 0.4 + 0.1 * amounts @ bands + random.normal(0, 2e-4, (count, points)), amounts


def dataset(spectra, values, *, groups=None, covariates=None, classes=0):
    groups = np.arange(len(spectra)) if groups is None else np.asarray(groups)
    covariates = np.empty((len(spectra), 0)) if covariates is None else covariates
    return Dataset(
        spectra=spectra,
        axis=np.linspace(1000, 1700, spectra.shape[1]),
        axis_unit="nm",
        quantity="absorbance",
        sample_ids=tuple(map(str, groups)),
        groups=groups,
        targets=(Target("y", np.asarray(values, float), tuple("abcdefgh"[:classes])),),
        covariates=covariates,
        covariate_names=tuple(f"c{at}" for at in range(covariates.shape[1])),
        trained_on="simulated",
    )
