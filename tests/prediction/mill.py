"""A site with a simulated two-target calibration, driven through the real prediction service."""

import asyncio
import json
from dataclasses import replace

import numpy as np

from app.history.audit import Author
from app.models.store import ModelStore
from app.prediction.assessment import Assessor
from app.prediction.calculated import CalculatedValue
from app.prediction.service import Service
from app.prediction.specification import Specification
from app.prediction.submission import Submission
from app.quality.calculated_values import set_calculated
from app.quality.release.replicates import combine
from app.quality.specifications import set_specification
from app.roles import Caller, Role
from app.spectra.spectrum import Spectrum
from tests.support import calibrations
from training.data.dataset import Target
from training.recipe import Run
from training.train import train

ANN = Author("ann", "a test")


def feed_scan(moisture, protein, seed):
    return calibrations.scan(moisture, seed=seed) + 0.01 * protein * calibrations.band(1600, 35)


def train_feed():
    """The files of a model of moisture (8-16%) and protein (10-30%)."""
    random = np.random.default_rng(3)
    moisture, protein = random.uniform(8, 16, 90), random.uniform(10, 30, 90)
    spectra = [feed_scan(*each) for each in zip(moisture, protein, range(90), strict=True)]
    targets = tuple(
        Target(name, values + random.normal(0, 0.1, 90), unit="%")
        for name, values in (("moisture", moisture), ("protein", protein))
    )
    data = replace(calibrations.dataset("moisture"), spectra=np.array(spectra), targets=targets)
    return train(data, "pls", run=Run(seed=1)).files


def edited(files, target, **fields):
    """The same model, with other fields in one target's part of the manifest."""
    manifest = json.loads(files["manifest.json"])
    next(each for each in manifest["targets"] if each["name"] == target).update(fields)
    return {**files, "manifest.json": json.dumps(manifest).encode()}


class Mill(Service):
    def __init__(self, store, database):
        super().__init__(ModelStore(store), database, preload=False)
        self.seeds = iter(range(1000, 10**9))

    def measure(self, task, *spectra, version=None):
        submission = Submission(task, spectra, Caller("test", Role.ADMIN), "cli", version)
        return asyncio.run(self.predict_anew(lambda: submission)).reply.results

    def scan(self, moisture=12.0, protein=20.0, *, version=None, **fields):
        spectrum = Spectrum(feed_scan(moisture, protein, next(self.seeds)), **fields)
        return self.measure("feed", spectrum, version=version)[0]

    def specify(self, product=None, *, task="feed", based_on=None, **fields):
        specification = Specification(**fields) if fields else None
        return set_specification(self, ANN, task, specification, product=product, based_on=based_on)

    def calculate(self, name, formula, unit=None, based_on=None):
        value = CalculatedValue(name=name, formula=formula, unit=unit)
        return set_calculated(self, ANN, "feed", value, based_on=based_on)

    def assess(self, *results, task="feed", version=1, **lab):
        with self.database.read() as connection:
            return Assessor(self.store, connection, task)(version, results, combine(results), lab)
