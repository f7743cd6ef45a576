"""Fixtures for every test: public files, databases, model stores and servers."""

import os
import shutil
from pathlib import Path

import pytest

from app.history.schema import open_database
from tests.support.postgres import Postgres, find_programs
from tests.support.server import Server

SHARED = Path(__file__).resolve().parents[3] / "shared"


def public_folder(name):
    """Skip without the public files. In CI, a ../shared that lacks some is a failure."""
    if not (SHARED / name).is_dir():
        incomplete = os.environ.get("CI") and SHARED.is_dir()
        (pytest.fail if incomplete else pytest.skip)(f"../shared/{name} is missing")
    return SHARED / name


def need(found, what):
    """Skip without a program that CI installs; there, its absence is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


@pytest.fixture(scope="session")
def public_data():
    return public_folder("data")


@pytest.fixture(scope="session")
def public_formats():
    return public_folder("formats")


@pytest.fixture(scope="session")
def postgres():
    need(find_programs(), "Postgres")
    server = Postgres(fsync=False)
    yield server
    server.remove()


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "history.db"
    with open_database(f"sqlite:///{path}"):
        return path


@pytest.fixture(scope="session")
def postgres_template(postgres):
    url = postgres.new_database()
    with open_database(url):
        return url.rpartition("/")[2]


@pytest.fixture(params=["sqlite", "postgres"])
def empty_database_url(request, tmp_path):
    """A database of each kind, without tables."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'history.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """A history of each kind, without records. Copying one is quicker than migrating."""
    template = request.getfixturevalue(f"{request.param}_template")
    if request.param == "sqlite":
        return f"sqlite:///{shutil.copy(template, tmp_path)}"
    return request.getfixturevalue("postgres").new_database(template)


@pytest.fixture
def database(database_url):
    with open_database(database_url) as opened:
        yield opened


@pytest.fixture(scope="session")
def trained_store(tmp_path_factory):
    """Version 1 of `moisture`, `oven` and `grain`. Tests that change a store use `store`."""
    from tests.support.calibrations import publish

    folder = tmp_path_factory.mktemp("store")
    for task in ("moisture", "oven", "grain"):
        publish(folder, task)
    return folder


@pytest.fixture
def store(trained_store, tmp_path):
    return shutil.copytree(trained_store, tmp_path / "store")


@pytest.fixture
def server(store, database_url, tmp_path):
    """A server of the test's own, on each kind of database."""
    with Server(tmp_path, store, database_url) as running:
        yield running


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def shared_server(request, trained_store, tmp_path_factory):
    """One server of each kind for tests that change no key, setting or model."""
    url = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None
    with Server(tmp_path_factory.mktemp("server"), trained_store, url) as running:
        yield running
