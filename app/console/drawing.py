"""What the console needs to draw a result, beyond its record and its model's card."""

from dataclasses import dataclass

from app.errors import ConflictError
from app.history.records import Record
from app.history.settings import setting_version
from app.prediction.pipeline import prepare
from app.prediction.replay import model_of
from app.prediction.rules import task_rules
from app.prediction.site import Site
from app.prediction.specification import Specification


@dataclass(frozen=True)
class Drawing:
    """`values` are as the model saw them: on its axis, in its quantity, after any correction.

    `failing` names the targets that made the result fail.
    """

    values: list[float]
    specification: Specification | None
    failing: list[str]


def drawing_of(site: Site, record: Record) -> Drawing:
    if record.spectrum is None:
        raise ConflictError(
            "A cube has no spectrum to draw.", "Ask for its map.", code="cube_has_no_spectrum"
        )
    task, result = record.model.task, record.result
    named = {"specification": result.specification, "correction": result.correction}
    with site.database.read() as connection:
        found = [setting_version(connection, kind, task, n) for kind, n in named.items() if n]
    rules = task_rules([setting for setting in found if setting])
    values = prepare(model_of(site, record), [record.spectrum], rules).values[0]

    specification = rules.specification.rule if rules.specification else None
    failing = [
        target
        for target, prediction in (result.predictions or {}).items()
        if result.verdict == "fail"
        and specification
        and specification.target_verdict(target, prediction) == "fail"
    ]
    return Drawing(values.tolist(), specification, failing)
