import subprocess

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import DBAPIError

from app.errors import ConflictError, InvalidInputError, NotFoundError, UnavailableError
from app.history.audit import Author, list_changes
from app.history.keys import list_keys
from app.history.schema import all_tables, migrate, open_database
from app.history.settings import Slot, current_settings, save_setting, setting_version
from tests.support.server import OVERTONE, environment

AUTHOR = Author("test", "a reason")


def test_the_migrations_build_the_tables_that_the_code_expects(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), all_tables()) == []


def test_commands_started_together_on_an_empty_database_all_succeed(empty_database_url):
    commands = [
        subprocess.Popen(
            [OVERTONE, "keys", "create", name, "--role", "viewer"],
            env=environment(database_url=empty_database_url),
            stdout=subprocess.DEVNULL,
        )
        for name in "abc"
    ]
    assert [command.wait() for command in commands] == [0, 0, 0]
    with open_database(empty_database_url) as database, database.read() as connection:
        assert sorted(key.name for key in list_keys(connection)) == ["a", "b", "c"]


def test_a_newer_releases_database_is_left_alone(database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ConflictError, match="Upgrade Overtone"):
        migrate(database)


def test_looking_for_a_history_creates_no_file(tmp_path):
    with pytest.raises(NotFoundError), open_database(f"sqlite:///{tmp_path}/h.db", create=False):
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_percent_sign_may_stand_in_the_url(tmp_path):
    with open_database(f"sqlite:///{tmp_path}/100%.db"):
        assert (tmp_path / "100%.db").exists()


@pytest.mark.parametrize("url", ["mysql://u:secret@h/db", "secret", "sqlite://"])
def test_an_unusable_url_is_refused_without_being_shown(url):
    with pytest.raises(InvalidInputError) as caught, open_database(url):
        pass
    assert "secret" not in str(caught.value)


def test_settings_keep_every_version_and_the_trail_shows_each_change(database):
    first, second = Slot("limit", "corn", "a"), Slot("limit", "corn", "b")
    with database.write() as connection:
        for slot, body in [
            (first, {"x": 1}),
            (second, {"x": 2}),
            (first, {"x": 3}),
            (second, None),
        ]:
            save_setting(connection, AUTHOR, slot, body)
        assert [(each.version, each.body) for each in current_settings(connection)] == [
            (3, {"x": 3})
        ]
        assert setting_version(connection, "limit", "corn", 1).body == {"x": 1}
        trail = [(each.before, each.after) for each in list_changes(connection, limit=2).items]
    assert trail == [({"x": 2}, None), ({"x": 1}, {"x": 3})]


@pytest.mark.parametrize("change", ["DELETE FROM audit", "UPDATE settings SET name = 'other'"])
def test_the_database_itself_refuses_to_rewrite_the_past(database, change):
    with database.write() as connection:
        save_setting(connection, AUTHOR, Slot("limit", "corn"), {})
    refusal = pytest.raises((DBAPIError, UnavailableError), match="append-only")
    with refusal, database.write() as connection:
        connection.exec_driver_sql(change)
