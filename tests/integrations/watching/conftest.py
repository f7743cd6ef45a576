import pytest

from tests.integrations.watching.folder import Folder


@pytest.fixture
def folder(service, tmp_path):
    made = Folder(tmp_path / "exports", service)
    with made.client:
        yield made
