"""What the routes that change something for the audit trail have in common."""

from typing import Annotated, Any

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field

from app.api.dependencies import MAX_VERSION
from app.history.audit import MAX_REASON_LENGTH, Author
from app.roles import Caller

VersionNumber = Annotated[int, Field(ge=1, le=MAX_VERSION)]
# For routes whose examples need a task that predicts values.
ValueTask = Annotated[str, Path(examples=["tobacco"])]


class Reasoned(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"reason": "Entered by mistake."}]}
    )

    reason: str = Field(min_length=1, max_length=MAX_REASON_LENGTH, description="Why.")

    def by(self, caller: Caller) -> Author:
        return Author(caller.name, self.reason)


class SettingChange(Reasoned):
    based_on: int | None = Field(
        default=None,
        ge=0,
        le=MAX_VERSION,
        description="The version that you read, or 0 for none. If it has changed since: 409.",
    )


def example(**body: Any) -> ConfigDict:
    """A request model's `model_config`, for a body that shows how it is used."""
    return ConfigDict(json_schema_extra={"examples": [body]})
