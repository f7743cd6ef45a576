"""Setting, listing and removing webhooks."""

import base64
import secrets
from typing import Annotated

from pydantic import AnyUrl, BaseModel, Field, JsonValue, UrlConstraints
from sqlalchemy import Connection

from app.errors import InvalidInputError, NotFoundError
from app.history.audit import Author, advance_revision
from app.history.database import Database
from app.history.outbox import backlog, discard_messages, hasten_messages
from app.history.settings import (
    Body,
    Setting,
    Slot,
    current_setting,
    current_settings,
    save_setting,
)
from app.integrations.connectors import MODULES_BY_SCHEME
from app.integrations.tls import trusting
from app.models.store import TASK_NAME
from app.prediction.announcements import WEBHOOK, EventType
from app.prediction.site import Site
from app.text.names import MAX_NAME_LENGTH

SECRET_PREFIX = "whsec_"
DEFAULT_EVENTS: list[EventType] = ["fail", "rejected", "alarm"]
Filter = Annotated[str | None, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


class Webhook(BaseModel):
    url: Annotated[AnyUrl, UrlConstraints(2083, list(MODULES_BY_SCHEME), host_required=True)]
    events: list[EventType] = Field(default=DEFAULT_EVENTS, min_length=1, max_length=20)
    task: str | None = Field(default=None, description="Only this task's events.")
    product: Filter = Field(default=None, description="Only this product's events, and alarms.")
    claimed: Filter = Field(default=None, description="The same, for a claimed material.")
    ca_certificate: str | None = Field(
        default=None, max_length=100_000, description="A further authority to trust, as PEM."
    )


class WebhookSecret(BaseModel):
    """`secret` signs the messages. It is given once, when the webhook is first set."""

    name: str
    secret: str | None


class WebhookState(Webhook):
    """`disabled` means that the receiver answered 410. Messages wait until it is set again."""

    name: str
    version: int
    disabled: bool = False
    waiting: int
    last_error: str | None


def set_webhook(
    site: Site, author: Author, name: str, webhook: Webhook, based_on: int | None = None
) -> WebhookSecret:
    """Create or change a webhook. A change keeps its secret, and retries its messages at once."""
    if not TASK_NAME.fullmatch(name):
        raise InvalidInputError(
            "{name!r} cannot name a webhook.",
            "Use letters and digits.",
            code="bad_webhook_name",
            field="name",
            name=name,
        )
    if webhook.task is not None:
        site.store.versions(webhook.task)
    if webhook.ca_certificate is not None:
        trusting(webhook.ca_certificate)
    slot = Slot(WEBHOOK, "", name)
    new_secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    with site.database.write() as connection:
        advance_revision(connection)
        earlier = current_setting(connection, slot)
        secret = earlier.body["secret"] if earlier and earlier.body else new_secret
        body = webhook.model_dump(mode="json", include=set(Webhook.model_fields))
        body["secret"] = secret
        save_setting(connection, author, slot, body, audited=_without_secrets, based_on=based_on)
        hasten_messages(connection, name)
    return WebhookSecret(name=name, secret=None if earlier else secret)


def disable_webhook(database: Database, webhook: Setting) -> None:
    """Stop sending to a receiver that is gone, unless its setting has changed meanwhile."""
    author = Author("overtone", "The receiver answered 410 Gone.")
    with database.write() as connection:
        advance_revision(connection)
        if current_setting(connection, webhook) == webhook:
            body = {**(webhook.body or {}), "disabled": True}
            save_setting(connection, author, webhook, body, audited=_without_secrets)


def remove_webhook(connection: Connection, author: Author, name: str) -> None:
    """Remove a webhook, and discard the messages that wait for it."""
    slot = Slot(WEBHOOK, "", name)
    if current_setting(connection, slot) is None:
        raise NotFoundError(
            "There is no webhook {name!r}.", code="no_such_webhook", field="name", name=name
        )
    save_setting(connection, author, slot, None, audited=_without_secrets)
    discard_messages(connection, name)


def list_webhooks(connection: Connection) -> list[WebhookState]:
    states = []
    for setting in current_settings(connection, kind=WEBHOOK):
        waiting, error = backlog(connection, setting.name)
        state = {"waiting": waiting, "last_error": error, **vars(setting), **(setting.body or {})}
        states.append(WebhookState.model_validate(state))
    return states


def _without_secrets(body: Body) -> JsonValue:
    # Viewers read the audit trail, and a receiver's path often holds a token.
    shown = {name: value for name, value in body.items() if name not in ("url", "secret")}
    return {"host": AnyUrl(body["url"]).host, **shown}
