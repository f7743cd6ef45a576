"""What a worker does for the quality loop between requests."""

import asyncio
import itertools
import logging
from contextlib import suppress

from app.errors import UnavailableError
from app.prediction.service import Service
from app.prediction.site import Site
from app.quality.monitoring.alarming import raise_all_alarms
from app.quality.references.matching import match_due

MATCH_SECONDS = 2
ROUNDS_BETWEEN_CHARTS = 15

log = logging.getLogger(__name__)


def catch_up(site: Site) -> None:
    """Follow every scan that was stored before this call."""
    with suppress(UnavailableError):
        match_due(site)


async def keep_up(service: Service) -> None:
    """Match waiting lab values to new scans, and judge the charts. Workers may overlap."""
    for turn in itertools.count(1):
        await asyncio.sleep(MATCH_SECONDS)
        try:
            with suppress(UnavailableError):
                await asyncio.to_thread(match_due, service)
                if turn % ROUNDS_BETWEEN_CHARTS == 0:
                    for lane in service.catalogue.serving.values():
                        await asyncio.to_thread(raise_all_alarms, service, lane.model)
        except Exception:
            log.exception("lab values or charts could not be brought up to date")
