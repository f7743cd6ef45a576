"""Which task quantifies each material that an identity task recognises."""

from collections.abc import Mapping

from pydantic import BaseModel
from sqlalchemy import Connection

from app.errors import InvalidInputError, NotFoundError
from app.history.audit import Author
from app.history.settings import Slot, current_setting, save_setting
from app.prediction.rules import ROUTING
from app.prediction.site import Site
from app.quality.specifications import by_spelled_name


class Routing(BaseModel):
    """`routes` name a task for each material. `version` is null where there are none."""

    task: str
    version: int | None = None
    routes: dict[str, str] = {}


def get_routing(connection: Connection, task: str) -> Routing:
    setting = current_setting(connection, Slot(ROUTING, task))
    if setting is None or setting.body is None:
        return Routing(task=task)
    return Routing(task=task, version=setting.version, routes=setting.body["routes"])


def set_routing(
    site: Site,
    author: Author,
    task: str,
    routes: Mapping[str, str],
    *,
    based_on: int | None = None,
) -> Routing:
    """Replace all of the task's routes. With none, it only identifies."""
    model = site.model(task)
    if (library := model.library) is None:
        raise InvalidInputError(
            "{model} identifies no materials, so it has nothing to route.",
            "Train one with --recipe identity.",
            code="not_an_identity_task",
            field="task",
            model=model.name,
        )
    spelled = by_spelled_name(
        routes.items(), lambda name: library.classes[library.position(name, "routes")], "routes"
    )
    for calibration in sorted(set(spelled.values())):
        _check_calibration(site, calibration)
    with site.database.write() as connection:
        body = {"routes": spelled} if spelled else None
        save_setting(connection, author, Slot(ROUTING, task), body, based_on=based_on)
        return get_routing(connection, task)


def _check_calibration(site: Site, task: str) -> None:
    try:
        manifest = site.store.manifest(task)
    except NotFoundError as error:
        raise InvalidInputError(error.cause, error.fix, code=error.code, field="routes") from error
    if manifest.identity_target:
        raise InvalidInputError(
            "{task!r} is an identity task, so it cannot quantify a material.",
            "Route to a task that predicts values or classes.",
            code="route_to_identity",
            field="routes",
            task=task,
        )
