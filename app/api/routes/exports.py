"""History as files."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.api.dependencies import Reader, TaskName, TheService
from app.api.record_filter import Filter
from app.integrations.export import export_csv, export_json_lines
from app.integrations.training_table import TrainingTable

router = APIRouter(prefix="/api/v1", tags=["history"], default_response_class=StreamingResponse)

MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}


def _files(*kinds: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {MEDIA_TYPES[kind]: {} for kind in kinds}}}


@router.get("/export", responses=_files("csv", "jsonl"))
def export(
    service: TheService, caller: Reader, wanted: Filter, format: Literal["csv", "jsonl"] = "csv"
) -> StreamingResponse:
    """Every matching record, newest first. JSON Lines also holds the spectra."""
    write = export_csv if format == "csv" else export_json_lines
    return _download(write(service.database, wanted), "history", format)


@router.get("/tasks/{task}/training-table", responses=_files("csv"))
def training_table(
    task: TaskName,
    service: TheService,
    caller: Reader,
    instrument_id: str | None = None,
    product: str | None = None,
    rejected: Annotated[bool, Query(description="Include rejected scans.")] = False,
) -> StreamingResponse:
    """The scans that have lab values, for `overtone train --group sample_group`."""
    table = TrainingTable(
        service, task, instrument_id=instrument_id, product=product, rejected=rejected
    )
    return _download(table, "training", "csv")


def _download(chunks: Iterable[bytes], stem: str, kind: str) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="overtone-{stem}.{kind}"'}
    return StreamingResponse(iter(chunks), media_type=MEDIA_TYPES[kind], headers=headers)
