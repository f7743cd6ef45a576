"""Setting, listing and removing webhooks."""

import base64
import secrets
from typing import Annotated, get_args

from pydantic import AnyUrl, BaseModel, Field, JsonValue, UrlConstraints
from sqlalchemy import Connection

from app.errors import InvalidInputError, NotFoundError, excerpt
from app.history.audit import Author, advance_revision
from app.history.outbox import backlog, discard_messages, hasten_messages
from app.history.settings import Body, Slot, current_setting, current_settings, save_setting
from app.integrations.connectors import MODULES_BY_SCHEME
from app.models.store import TASK_NAME
from app.prediction.announcements import WEBHOOK, EventType
from app.prediction.site import Site

SECRET_PREFIX = "whsec_"


class Webhook(BaseModel):
    url: Annotated[AnyUrl, UrlConstraints(2083, list(MODULES_BY_SCHEME), host_required=True)]
    events: list[EventType] = Field(default=list(get_args(EventType)), min_length=1, max_length=3)
    task: str | None = Field(default=None, description="Only this task's events.")


class WebhookSecret(BaseModel):
    """`secret` signs the messages. It is given once, when the webhook is first set."""

    name: str
    secret: str | None


class WebhookState(Webhook):
    name: str
    waiting: int
    last_error: str | None


def set_webhook(site: Site, author: Author, name: str, webhook: Webhook) -> WebhookSecret:
    """Create or change a webhook. A change keeps its secret, and retries its messages at once."""
    if not TASK_NAME.fullmatch(name):
        raise InvalidInputError(
            f"{excerpt(name)} cannot name a webhook.", "Use letters and digits.", field="name"
        )
    if webhook.task is not None:
        site.store.versions(webhook.task)
    slot = Slot(WEBHOOK, "", name)
    new_secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    with site.database.write() as connection:
        advance_revision(connection)
        earlier = current_setting(connection, slot)
        secret = earlier.body["secret"] if earlier and earlier.body else new_secret
        body = webhook.model_dump(mode="json", include=set(Webhook.model_fields))
        save_setting(connection, author, slot, {**body, "secret": secret}, audited=_without_secrets)
        hasten_messages(connection, name)
    return WebhookSecret(name=name, secret=None if earlier else secret)


def remove_webhook(connection: Connection, author: Author, name: str) -> None:
    """Remove a webhook, and discard the messages that wait for it."""
    slot = Slot(WEBHOOK, "", name)
    if current_setting(connection, slot) is None:
        raise NotFoundError(f"There is no webhook {excerpt(name)}.", field="name")
    save_setting(connection, author, slot, None, audited=_without_secrets)
    discard_messages(connection, name)


def list_webhooks(connection: Connection) -> list[WebhookState]:
    states = []
    for setting in current_settings(connection, kind=WEBHOOK):
        waiting, error = backlog(connection, setting.name)
        state = {"name": setting.name, "waiting": waiting, "last_error": error}
        states.append(WebhookState.model_validate({**(setting.body or {}), **state}))
    return states


def _without_secrets(body: Body) -> JsonValue:
    # Viewers read the audit trail, and a receiver's path often holds a token.
    return {"host": AnyUrl(body["url"]).host, "events": body["events"], "task": body["task"]}
