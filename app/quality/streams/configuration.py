"""Reading and changing a task's settings for streams."""

from sqlalchemy import Connection

from app.errors import InvalidInputError
from app.history.audit import Author
from app.history.lab_values import mark_grab_samples_due
from app.history.settings import Slot, current_setting, save_setting
from app.history.streams import STREAMS, StreamSettings
from app.prediction.site import Site
from app.text.names import check_text, name_key


class StreamSettingsInForce(StreamSettings):
    """`version` is 0 while the defaults apply."""

    task: str
    version: int = 0


def get_stream_settings(connection: Connection, task: str) -> StreamSettingsInForce:
    if setting := current_setting(connection, Slot(STREAMS, task)):
        return StreamSettingsInForce(task=task, version=setting.version, **(setting.body or {}))
    return StreamSettingsInForce(task=task)


def set_stream_settings(
    site: Site, author: Author, task: str, settings: StreamSettings, based_on: int | None = None
) -> StreamSettingsInForce:
    """Windows that are already stored keep their length and their average."""
    site.store.versions(task)
    for stream in settings.delays:
        check_text(stream, "delays")
    if len(set(map(name_key, settings.delays))) < len(settings.delays):
        raise InvalidInputError(
            "A stream is given two delays.", "Name each once.", code="delay_twice", field="delays"
        )
    body = settings.model_dump(mode="json", include=set(StreamSettings.model_fields))
    with site.database.write() as connection:
        save_setting(connection, author, Slot(STREAMS, task), body, based_on=based_on)
        mark_grab_samples_due(connection, task)
        return get_stream_settings(connection, task)
