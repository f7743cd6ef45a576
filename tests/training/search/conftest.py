import pytest


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    """Starting worker processes would take longer than these small searches do."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
