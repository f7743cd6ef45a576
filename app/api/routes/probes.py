"""For orchestrators and Prometheus."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from app import metrics
from app.api.dependencies import Scraper, TheService
from app.errors import UnavailableError

router = APIRouter(tags=["probes"])


class Liveness(BaseModel):
    live: bool = True


class Readiness(BaseModel):
    ready: bool = True
    serving: int
    broken: int


@router.get("/v2/health/live")
@router.get("/health/live")
async def live() -> Liveness:
    return Liveness()


@router.get("/v2/health/ready")
@router.get("/health/ready")
async def ready(service: TheService) -> Readiness:
    """Ready while the database answers. `/api/v1/tasks` says why a broken task does not serve."""
    try:
        await service.refresh_rules()
        await service.recorder.check_writable()
    except UnavailableError as error:
        # Anyone may ask, so the database's own words stay out of it.
        raise UnavailableError(
            "The history database is not available.", code="not_ready"
        ) from error
    return Readiness(serving=len(service.catalogue.serving), broken=len(service.catalogue.broken))


@router.get("/metrics", response_class=PlainTextResponse)
def scrape(service: TheService, caller: Scraper) -> PlainTextResponse:
    catalogue = service.catalogue
    text = metrics.exposition(serving=len(catalogue.serving), broken=len(catalogue.broken))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_LATEST)
