import pytest

from tests.integrations.receiver import receiving
from tests.support.server import Server


@pytest.fixture(scope="session")
def service(trained_store, tmp_path_factory):
    """One server on SQLite, for tests that create no key and change no model."""
    with Server(tmp_path_factory.mktemp("service"), trained_store) as running:
        yield running


@pytest.fixture
def receiver():
    with receiving() as running:
        yield running
