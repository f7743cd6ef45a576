import pytest

from app.history.schema import open_database
from tests.quality.plant import Plant


@pytest.fixture
def plant(store, database):
    """On each kind of database."""
    return Plant(store, database)


@pytest.fixture
def small_plant(store, tmp_path):
    """On SQLite alone, for what does not depend on the database."""
    with open_database(f"sqlite:///{tmp_path / 'history.db'}") as database:
        yield Plant(store, database)
