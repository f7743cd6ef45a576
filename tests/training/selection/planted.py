"""Spectra of noise in which a few known bands carry the target."""

import numpy as np

from training.data.dataset import Dataset, Target

TELLING = (7, 23, 41)


def planted(rows=90, points=50, classes=False, seed=0):
    random = np.random.default_rng(seed)
    spectra = random.normal(size=(rows, points))
    if classes:
        labels = np.arange(rows) % 3
        spectra[np.arange(rows), np.array(TELLING)[labels]] += 6
        target = Target("kind", labels.astype(float), ("a", "b", "c"))
    else:
        target = Target("content", spectra[:, TELLING].sum(axis=1) + random.normal(0, 0.05, rows))
    return Dataset(
        spectra=spectra,
        axis=np.linspace(1000, 1700, points),
        axis_unit="nm",
        quantity="absorbance",
        sample_ids=tuple(f"s{row}" for row in range(rows)),
        groups=np.arange(rows),
        targets=(target,),
        covariates=np.empty((rows, 0)),
    )
