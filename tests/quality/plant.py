"""A plant without a server: scans and lab values go straight into a real store and database."""

from datetime import UTC, datetime, timedelta

import numpy as np

from app.history.alarms import list_alarms
from app.history.audit import Author, list_changes
from app.history.lab_checks import Window
from app.history.writing import write_entries
from app.models.store import ModelStore
from app.prediction import pipeline
from app.prediction.rules import load_rules
from app.prediction.site import LocalSite
from app.prediction.submission import Submission, make_entry
from app.quality.corrections.decisions import add_transfer
from app.quality.corrections.deriving import recorded_pairs
from app.quality.monitoring.check_samples import check_charts
from app.quality.monitoring.lab_chart import lab_chart
from app.quality.monitoring.lab_performance import performance
from app.quality.references.entry import enter_lab_values
from app.quality.references.lab_input import Located, Reference
from app.quality.release.disposition import void_scan
from app.quality.upkeep import catch_up
from app.roles import Caller, Role
from app.spectra.spectrum import Spectrum
from tests.support import calibrations
from tests.support.calibrations import AXIS, band, scan

ANN = Author("ann", "a test")
START = datetime(2026, 3, 2, 8, tzinfo=UTC)


def hours(count):
    return START + timedelta(hours=count)


def reads_high(moisture, seed, by=0.6):
    """A drift that the model's checks cannot see, as it looks just like more water."""
    return scan(moisture + by, seed=seed)


def new_lamp(moisture, seed):
    """A ripple that shows in the spectra, and makes results read about 0.3 high."""
    return scan(moisture, seed=seed) + 0.0008 * np.sin(AXIS / 25) + 0.003 * band(1450, 45)


def second_instrument(moisture, seed, **kind):
    """Another gain, a shifted axis and a ripple of its own."""
    shifted = scan(moisture, seed=seed, axis=AXIS + 4, **kind)
    return 1.08 * shifted + 0.03 + 0.004 * np.sin(AXIS / 25) + 0.01 * band(1400, 30)


class Plant(LocalSite):
    def __init__(self, store, database):
        super().__init__(ModelStore(store), database)
        self.seeds = iter(range(1000, 10**9))

    def measure(self, *spectra, task="moisture", version=None):
        model = self.model(task, version)
        with self.database.read() as connection:
            rules = load_rules(connection)
        results = pipeline.predict(model, spectra, rules.for_task(task))
        submission = Submission(task, spectra, Caller("test", Role.ADMIN), "cli")
        _, entry = make_entry(submission, model, rules, spectra, results)
        assert write_entries(self.database, [entry]) == [entry.reply]
        return results

    def spectrum(self, moisture=12.0, name=None, *, hour=None, measured=None, like=scan, **fields):
        values = like(moisture, seed=next(self.seeds))
        when = measured if hour is None else hours(hour)
        return Spectrum(values, sample_id=name, measured_at=when, **fields)

    def scan(self, moisture=12.0, name=None, *, version=None, **fields):
        return self.measure(self.spectrum(moisture, name, **fields), version=version)[0]

    def void(self, record_id):
        void_scan(self, ANN, record_id)

    def lab(self, *references, task="moisture"):
        located = [Located("", Reference(**{"task": task, **each})) for each in references]
        return enter_lab_values(self, ANN, located)

    def lab_value(self, value, name=None, **fields):
        return self.lab({"value": value, "sample_id": name, **fields}).items[0]

    def checked_run(self, first_hour, count, **how):
        """Samples an hour apart, with their lab values. Returns the results and the truths."""
        random = np.random.default_rng(first_hour)
        truths = dict(enumerate(random.uniform(9, 15, count).tolist(), first_hour))
        results = [self.scan(m, f"run-{hour}", hour=hour, **how) for hour, m in truths.items()]
        pairs = zip(results, truths.values(), strict=True)
        self.lab(*({"prediction_id": r.id, "value": m + random.normal(0, 0.04)} for r, m in pairs))
        return results, list(truths.values())

    def performance(self, task="moisture", version=None, corrections="current", **window):
        model, window = self.model(task, version), Window(**{"limit": 1000, **window})
        catch_up(self)
        return performance(self, model, window, corrections=corrections)

    def chart(self, target=None, version=None, **window):
        model = self.model("moisture", version)
        return self.read(lab_chart, model, target, Window(**{"limit": 200, **window}))

    def check_charts(self, version=None):
        catch_up(self)
        return check_charts(self, self.model("moisture", version))

    def alarms(self, state=None):
        """Oldest first."""
        return self.read(list_alarms, state=state, limit=1000).items[::-1]

    def read(self, query, *arguments, **options):
        """As a route or command does, after catching up."""
        catch_up(self)
        with self.database.read() as connection:
            return query(connection, *arguments, **options)

    def audit(self, action):
        return self.read(list_changes, action=action, limit=100).items

    def transfer(self, instrument_id, reference=calibrations.scan):
        """Scan 15 samples on line-1 and on a second instrument, and derive its transfer."""
        for row, moisture in enumerate(np.linspace(9, 15, 15)):
            for name, like in [("line-1", reference), (instrument_id, second_instrument)]:
                self.scan(moisture, f"T-{row}", lot="transfer", instrument_id=name, like=like)
        scans = recorded_pairs(self, "moisture", "line-1", instrument_id, [], "transfer")
        return add_transfer(
            self, ANN, "moisture", scans, instrument_id=instrument_id, reference_id="line-1"
        )
