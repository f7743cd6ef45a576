"""Who may use the service."""

from datetime import datetime

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from app.api.changes import Reasoned, example
from app.api.dependencies import Admin, TheService
from app.history import keys
from app.roles import Role

router = APIRouter(prefix="/api/v1/keys", tags=["keys"])


class NewKey(Reasoned):
    model_config = example(
        name="line-2", role="instrument", instrument_id="line-2", reason="A new line."
    )

    name: str
    role: Role
    instrument_id: str | None = Field(default=None, description="Tie the key to this instrument.")


class Revocation(Reasoned):
    model_config = example(name="line-2", reason="The line has closed.")

    name: str


class KeySecret(BaseModel):
    name: str
    key: str = Field(description="Given only here: the service keeps just its hash.")


class KeySummary(BaseModel):
    name: str
    role: Role
    instrument_id: str | None
    created_at: datetime
    revoked_at: datetime | None


class Keys(BaseModel):
    items: list[KeySummary]


@router.get("")
def list_keys(service: TheService, caller: Admin) -> Keys:
    """Every key that has existed, oldest first."""
    with service.database.read() as connection:
        return _listed(connection)


@router.post("", status_code=201)
def create_key(body: NewKey, response: Response, service: TheService, caller: Admin) -> KeySecret:
    """From the first key on, every request needs one. So the first must be an admin's."""
    with service.database.write() as connection:
        instrument_id = (body.instrument_id or "").strip() or None
        key = keys.create_key(connection, body.by(caller), body.name, body.role, instrument_id)
        keys.require_admin_key(connection)
    response.headers["Cache-Control"] = "no-store"
    return KeySecret(name=body.name, key=key)


@router.post("/revoke")
def revoke_key(body: Revocation, service: TheService, caller: Admin) -> Keys:
    """Stop a key from working, at once and on every worker. The last admin's key is refused."""
    with service.database.write() as connection:
        keys.revoke_key(connection, body.by(caller), body.name)
        keys.require_admin_key(connection)
        return _listed(connection)


def _listed(connection: Connection) -> Keys:
    return Keys(items=[KeySummary.model_validate(vars(key)) for key in keys.list_keys(connection)])
