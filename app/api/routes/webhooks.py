"""Where results, alarms and decisions are announced."""

from fastapi import APIRouter
from pydantic import BaseModel

from app.api.changes import Reasoned, SettingChange, example
from app.api.dependencies import Admin, TheService
from app.integrations import webhooks
from app.integrations.webhooks import Webhook, WebhookSecret, WebhookState

router = APIRouter(prefix="/api/v1/webhooks", tags=["webhooks"])


class NewWebhook(SettingChange, Webhook):
    model_config = example(
        url="http://127.0.0.1:9000/overtone", events=["fail"], reason="Hold failed lots."
    )


class Webhooks(BaseModel):
    items: list[WebhookState]


@router.get("")
def list_webhooks(service: TheService, caller: Admin) -> Webhooks:
    with service.database.read() as connection:
        return Webhooks(items=webhooks.list_webhooks(connection))


@router.put("/{name}")
def set_webhook(name: str, body: NewWebhook, service: TheService, caller: Admin) -> WebhookSecret:
    return webhooks.set_webhook(service, body.by(caller), name, body, body.based_on)


@router.post("/{name}/withdraw")
def remove_webhook(name: str, body: Reasoned, service: TheService, caller: Admin) -> Webhooks:
    with service.database.write() as connection:
        webhooks.remove_webhook(connection, body.by(caller), name)
        return Webhooks(items=webhooks.list_webhooks(connection))
