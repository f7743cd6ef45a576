"""API keys. Only their hashes are kept."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, select

from app.errors import ConflictError, InvalidInputError, NotFoundError
from app.history.audit import Author, advance_revision, record_change
from app.history.tables.governance import api_keys
from app.roles import Role
from app.text.names import check_text, find_name


@dataclass(frozen=True)
class Key:
    digest: str
    name: str
    role: Role
    instrument_id: str | None
    created_at: datetime
    revoked_at: datetime | None


def key_digest(secret: bytes) -> str:
    # A key is 256 random bits, so a slow hash would add nothing but delay.
    return hashlib.sha256(secret).hexdigest()


def list_keys(connection: Connection) -> list[Key]:
    """Every key that has existed, oldest first."""
    rows = connection.execute(select(api_keys).order_by(api_keys.c.created_at)).mappings()
    return [Key(**{**row, "role": Role(row["role"])}) for row in rows]


def create_key(
    connection: Connection, author: Author, name: str, role: Role, instrument_id: str | None = None
) -> str:
    """The new key, which cannot be shown again."""
    if not name.strip():
        raise InvalidInputError("The key's name is empty.", code="empty_key_name", field="name")
    check_text(name, "name")
    check_text(instrument_id or "", "instrument_id")
    advance_revision(connection)
    if _active(connection, name):
        raise ConflictError(
            "A key named {name!r} exists.",
            "Revoke it first, or choose another name.",
            code="key_exists",
            name=name,
        )
    secret = f"ovt_{secrets.token_hex(32)}"
    grant = {"role": role.value, "instrument_id": instrument_id}
    connection.execute(
        api_keys.insert().values(
            digest=key_digest(secret.encode()), name=name, created_at=datetime.now(UTC), **grant
        )
    )
    record_change(connection, author, "key.create", subject=name, after={**grant})
    return secret


def revoke_key(connection: Connection, author: Author, name: str) -> None:
    advance_revision(connection)
    key = _active(connection, name)
    if key is None:
        raise NotFoundError(
            "No key in use is named {name!r}.",
            "`overtone keys list` shows the names.",
            code="unknown_key",
            name=name,
        )
    connection.execute(
        api_keys.update().filter_by(digest=key.digest).values(revoked_at=datetime.now(UTC))
    )
    grant = {"role": key.role.value, "instrument_id": key.instrument_id}
    record_change(connection, author, "key.revoke", subject=key.name, before={**grant})


def require_admin_key(connection: Connection) -> None:
    """Raise unless an admin's key is in use. Call it after a change, in the same transaction."""
    if not any(key.role is Role.ADMIN and not key.revoked_at for key in list_keys(connection)):
        raise ConflictError(
            "That would leave no admin's key, and so lock every admin out.",
            "Create a key with the role admin first.",
            code="no_admin_key",
        )


def _active(connection: Connection, name: str) -> Key | None:
    active = {key.name: key for key in list_keys(connection) if key.revoked_at is None}
    return active.get(find_name(name, active) or "")
