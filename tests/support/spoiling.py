"""The ways in which a scan goes wrong."""

import numpy as np

from app.spectra.axes import in_unit


def faults(data):
    """A fault's name -> all of a dataset's spectra with that fault."""
    spectra = data.spectra.astype(float)
    rows, height = np.arange(len(spectra)), np.ptp(spectra, axis=1)
    points = np.random.default_rng(0).integers(spectra.shape[1], size=len(spectra))
    nanometres = in_unit(data.axis, data.axis_unit, "nm")
    order = np.argsort(nanometres)

    def spiked(share):
        spoiled = spectra.copy()
        spoiled[rows, points] += share * height
        return spoiled

    def shifted(by):
        return np.array([np.interp(nanometres - by, nanometres[order], s[order]) for s in spectra])

    return {
        "reversed": spectra[:, ::-1],
        "times 100": spectra * 100,
        "divided by 100": spectra / 100,
        "top fifth of the points clipped": np.minimum(
            spectra, np.quantile(spectra, 0.8, axis=1)[:, None]
        ),
        "bottom fifth clipped": np.maximum(spectra, np.quantile(spectra, 0.2, axis=1)[:, None]),
        "spike as tall as the spectrum": spiked(1),
        "spike a fifth as tall": spiked(0.2),
        "shifted by +10 nm": shifted(10),
        "shifted by -10 nm": shifted(-10),
        "flat": np.ones_like(spectra) * spectra.mean(axis=1, keepdims=True),
        "all zero": np.zeros_like(spectra),
    }
