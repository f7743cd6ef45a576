"""What the console needs to draw a result, beyond its record and its model's card."""

from dataclasses import dataclass, replace

from app.history.records import Record
from app.models.targets import Verdict
from app.prediction.assessment import Assessor
from app.prediction.correction import instruments_of_record
from app.prediction.pipeline import prepare
from app.prediction.replay import model_of
from app.prediction.rules import NO_RULES
from app.prediction.site import Site
from app.prediction.specification import Specification
from app.quality.specifications import get_specification


@dataclass(frozen=True)
class Drawing:
    """`values` are as the model saw them: on its axis, in its quantity, after any correction.

    They are None for a cube, and where the spectrum is no longer kept. `specification` is the one
    that judged the result, and `verdicts` are each target's.
    """

    values: list[float] | None
    specification: Specification | None
    verdicts: dict[str, Verdict]


def drawing_of(site: Site, record: Record) -> Drawing:
    task, result = record.model.task, record.result
    specification, verdicts, values = None, {}, None
    with site.database.read() as connection:
        rules = replace(NO_RULES, instruments=instruments_of_record(connection, record))
        if result.specification:
            specification = get_specification(connection, task, result.specification).specification
        if result.verdict and result.predictions:
            assess = Assessor(site.store, connection, task)
            verdicts = assess(int(record.model.version), [result], result).targets
    if record.spectrum is not None:
        values = prepare(model_of(site, record), [record.spectrum], rules).values[0].tolist()
    return Drawing(values, specification, verdicts)
