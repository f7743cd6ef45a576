"""What each check sample should read on each instrument."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from app.history.tables.quality import baselines


class Baseline(BaseModel):
    """A check sample's expected values on one instrument, under one version and correction.

    `source` says whether they are the mean of its first readings, or were carried over from the
    baseline before a correction or a promotion.
    """

    instrument_id: str | None
    version: int
    correction: int | None
    calculated: int | None = Field(description="The version of the calculated values' formulas.")
    values: dict[str, float]
    standard_errors: dict[str, float] = Field(description="From the intervals of those values.")
    source: Literal["first_readings", "correction", "promotion"]
    prediction_ids: list[str] = Field(default=[], description="The scans that it rests on.")
    formed_at: datetime = Field(description="A scan measured later does not change it.")
    cause: str | None = Field(default=None, description="Why there is no baseline yet.")

    @property
    def setup(self) -> tuple[int, int | None, int | None]:
        return self.version, self.correction, self.calculated


def get_baselines(
    connection: Connection, task: str, sample_key: str, material_since: datetime | None
) -> dict[str, list[Baseline]]:
    """Those of the material in use since that time, by the instrument's key, oldest first."""
    query = select(baselines.c.instrument_key, baselines.c.body).filter_by(
        task=task, sample_key=sample_key, material_since=material_since
    )
    return {
        key: [Baseline.model_validate(each) for each in body]
        for key, body in connection.execute(query.order_by(baselines.c.instrument_key))
    }


def save_baselines(
    connection: Connection,
    task: str,
    sample_key: str,
    material_since: datetime | None,
    instrument_key: str,
    found: Sequence[Baseline],
) -> None:
    """Replace the instrument's. Call it under the lab values' lock."""
    key = {"task": task, "sample_key": sample_key, "instrument_key": instrument_key}
    connection.execute(baselines.delete().filter_by(**key))
    if body := [each.model_dump(mode="json") for each in found]:
        row = {**key, "material_since": material_since, "body": body}
        connection.execute(baselines.insert(), row)
