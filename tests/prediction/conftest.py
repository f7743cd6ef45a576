import pytest

from app.models.store import ModelStore
from tests.prediction.mill import Mill, train_feed


@pytest.fixture(scope="session")
def feed_files():
    return train_feed()


@pytest.fixture
def mill(feed_files, tmp_path, database):
    """On each kind of database."""
    ModelStore(tmp_path / "store").publish("feed", feed_files)
    return Mill(tmp_path / "store", database)
