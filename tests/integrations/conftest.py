import pytest

from tests.support.server import Server


@pytest.fixture(scope="session")
def service(trained_store, tmp_path_factory):
    """One server on SQLite, for tests that create no key and change no model."""
    with Server(tmp_path_factory.mktemp("service"), trained_store) as running:
        yield running
