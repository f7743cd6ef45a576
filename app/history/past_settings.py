"""The settings as they stood at an earlier time."""

from datetime import datetime

from sqlalchemy import Connection, func, select

from app.history.settings import Setting
from app.history.tables.governance import settings


def settings_at(connection: Connection, kind: str, task: str, moment: datetime) -> list[Setting]:
    own = (settings.c.kind == kind, settings.c.task == task)
    latest = (
        select(func.max(settings.c.version))
        .where(*own, settings.c.created_at <= moment)
        .group_by(settings.c.name, settings.c.model)
        .correlate(None)
    )
    query = select(settings).where(
        *own, settings.c.version.in_(latest), settings.c.body.is_not(None)
    )
    return [Setting(**row) for row in connection.execute(query).mappings()]
