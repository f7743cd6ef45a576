"""Simulated raw materials: each a few random absorption bands, delivered in lots that differ."""

import numpy as np

AXIS = np.linspace(1000, 2400, 351)


def _bands(random, count, axis):
    centres, widths = random.uniform(axis[0], axis[-1], count), random.uniform(15, 70, count)
    return np.exp(-0.5 * np.square((axis - centres[:, None]) / widths[:, None]))


def scans_of(material, lots=6, scans=2, seed=0, axis=AXIS):
    """[lots * scans, points]. The number `material` fixes its bands, and `seed` its lots."""
    own = np.random.default_rng(material)
    bands, heights = _bands(own, 12, axis), own.uniform(0.05, 0.4, 12)
    random = np.random.default_rng([material, seed, 1])
    spectra = np.repeat((heights * random.normal(1, 0.02, (lots, 12))) @ bands, scans, axis=0)
    gain, offset, tilt = random.normal([[[1]], [[0.3]], [[0]]], 0.03, (3, len(spectra), 1))
    baseline = offset + 0.3 * tilt * np.linspace(-1, 1, len(axis))
    return spectra * gain + baseline + random.normal(0, 3e-4, spectra.shape)


def write_library(path, materials, lots=6, scans=2, seed=0, axis=AXIS):
    """`materials` maps each name to its number."""
    with path.open("w", encoding="utf-8") as file:
        print("sample_id,material", *axis, sep=",", file=file)
        for name, material in materials.items():
            for row, scan in enumerate(scans_of(material, lots, scans, seed, axis)):
                values = (f"{value:.6f}" for value in scan)
                print(f"{name} {seed}-{row // scans}", name, *values, sep=",", file=file)
    return path
