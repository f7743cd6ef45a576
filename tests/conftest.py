import os

# Test workers run side by side, and threaded maths libraries would fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def public_folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"the public files are not in ../shared/{name}")
    return SHARED / name


@pytest.fixture(scope="session")
def public_data():
    return public_folder("data")


@pytest.fixture(scope="session")
def public_formats():
    return public_folder("formats")
