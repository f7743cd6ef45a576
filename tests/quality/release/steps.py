"""What the tests of samples, lots and certificates do to a plant."""

from datetime import UTC, datetime

from app.history.archiving import archive
from app.history.filters import RecordFilter
from app.prediction.specification import Specification
from app.quality.release.disposition import listed_lots
from app.quality.release.lots import summarise_lot
from app.quality.release.retention import spectra_in_use
from app.quality.specifications import set_specification
from app.quality.upkeep import catch_up
from tests.quality.plant import ANN


def specify(plant, task="moisture", *, product=None, **specification):
    """By default, moisture from 10 to 13."""
    specification = specification or {"limits": {"moisture": {"low": 10, "high": 13}}}
    return set_specification(plant, ANN, task, Specification(**specification), product=product)


def lot_of(plant, name, task="moisture"):
    catch_up(plant)
    return summarise_lot(plant, task, name)


def held(plant):
    catch_up(plant)
    return {each.lot: each.verdict for each in listed_lots(plant, None, held=True).items}


def archive_all(plant, path, task=None):
    """Archive every record so far."""
    catch_up(plant)
    wanted = RecordFilter(task=task, until=datetime.now(UTC))
    return archive(plant.database, ANN, wanted, path, lambda count: None, spectra_in_use)
