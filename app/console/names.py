"""The names that the console's pickers offer."""

from collections.abc import Iterable
from dataclasses import dataclass

from app.history.contexts import recorded_tasks
from app.history.lots import list_lots
from app.history.scans import recorded_instruments, recorded_products, recorded_streams
from app.prediction.service import Service
from app.text.names import name_key

MOST_LOTS = 200


@dataclass(frozen=True)
class KnownNames:
    """`lots` are the latest, newest first. `products` begin with those that are specified."""

    instruments: list[str]
    lots: list[str]
    products: list[str]
    streams: list[str]


def known_names(service: Service, task: str | None, *, from_history: bool) -> KnownNames:
    """One task's names, or all tasks'. Without history, there are only specified products."""
    specified = [
        each.rule.product
        for name, rules in service.rules.tasks.items()
        for each in rules.specifications.values()
        if each.rule.product and task in (None, name)
    ]
    if not from_history:
        return KnownNames([], [], _distinct(specified), [])
    with service.database.read() as connection:
        tasks = [task] if task else recorded_tasks(connection)
        instruments, products, streams = (
            [name for each in tasks for name in recorded(connection, each)]
            for recorded in (recorded_instruments, recorded_products, recorded_streams)
        )
        lots = list_lots(connection, task, held=False, cursor=None, limit=MOST_LOTS).items
    return KnownNames(
        _distinct(instruments),
        _distinct(each.lot for each in lots),
        _distinct([*specified, *products]),
        _distinct(streams),
    )


def _distinct(names: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(name_key(name), name)
    return list(first.values())
