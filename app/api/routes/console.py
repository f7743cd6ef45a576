"""The console's page and files, and the little that it needs beyond the API."""

from functools import cache, partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from app.api.access import LOCAL, SESSION_COOKIE
from app.api.context import context_of
from app.api.dependencies import Anyone, TheService
from app.api.problems import HEADERS
from app.api.replies import json_reply
from app.console.assets import bundle
from app.console.drawing import Drawing, drawing_of
from app.console.names import KnownNames, known_names
from app.errors import InvalidInputError, NotFoundError
from app.history.alarms import alarm_doubt, holding_alarms
from app.history.cube_maps import get_map
from app.history.records import Record, get_record, records_by_id
from app.history.scans import scans_by_id
from app.imaging.envi import DATA_SUFFIXES
from app.imaging.frames import DARK_NAMES, WHITE_NAMES
from app.prediction.service import Service
from app.roles import Caller, Permission

router = APIRouter(include_in_schema=False)

MOST_RECORDS = 100
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)


@router.api_route("/", methods=["GET", "HEAD"])
async def shell(request: Request) -> HTMLResponse:
    """The same for everyone. Without a caller it is a refusal, and shows the sign-in form."""
    status = 200 if context_of(request).identified else 401
    headers = {"Content-Security-Policy": POLICY, **HEADERS.get(status, {})}
    return HTMLResponse(bundle().shell, status, headers)


@router.get("/static/console/{name:path}")
async def static_file(name: str) -> Response:
    asset = bundle().files.get(f"/static/console/{name}")
    if asset is None:
        raise NotFoundError(
            "The console has no such file.", "Reload the page.", code="no_such_file"
        )
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(asset.content, headers=headers, media_type=asset.media_type)


@router.get("/console/session")
async def read_session(caller: Anyone) -> dict[str, Any]:
    """Who is calling and what they may do; and how a cube's files are named, to pair them."""
    return {
        "name": caller.name,
        "role": caller.role,
        "instrument_id": caller.instrument_id,
        "has_key": caller is not LOCAL,
        "may": [each.name.lower() for each in Permission if caller.role in each.value],
        "cube_names": {"white": WHITE_NAMES, "dark": DARK_NAMES, "data": DATA_SUFFIXES},
    }


@router.post("/console/session", status_code=204)
async def sign_in(request: Request, response: Response, caller: Anyone) -> None:
    """Move the key that the gateway has just accepted to where no script can read it."""
    key = request.headers.get("authorization", "").partition(" ")[2].strip()
    if caller is LOCAL or not key:
        raise InvalidInputError(
            "There is no key to sign in with.", "Reload the page.", code="key_needed"
        )
    response.set_cookie(SESSION_COOKIE, key, **_cookie_flags(request))


@router.delete("/console/session", status_code=204)
async def sign_out(request: Request, response: Response, caller: Anyone) -> None:
    response.delete_cookie(SESSION_COOKIE, **_cookie_flags(request))


@router.get("/console/names")
def read_names(service: TheService, caller: Anyone, task: str | None = None) -> KnownNames:
    return known_names(service, task or None, from_history=caller.role in Permission.READ.value)


@router.get("/console/records")
def read_own_records(
    service: TheService, caller: Anyone, id: Annotated[list[str], Query(max_length=MOST_RECORDS)]
) -> Response:
    """Those of these records that the caller made, without their spectra.

    An operator acts on what Measure shows, so a pass that an alarm holds is given as `review`.
    """
    with service.database.read() as connection:
        found = records_by_id(connection, id, with_spectra=False).values()
        records = {each.id: each.as_json() for each in found if each.caller == caller.name}
        alarms_of = cache(partial(holding_alarms, connection))
        for scan in scans_by_id(connection, records):
            record = records[scan.id]
            alarms = [alarm for alarm in alarms_of(scan.task) if alarm.holds(scan)]
            if alarms and record["verdict"] == "pass":
                record["verdict"] = "review"
                record["reasons"] += [alarm_doubt(alarm.id) for alarm in alarms]
    return json_reply(records)


@router.get("/console/records/{id}/drawing")
def read_drawing(id: str, service: TheService, caller: Anyone) -> Drawing:
    return drawing_of(service, _visible_record(service, caller, id))


@router.get("/console/records/{id}/map")
def read_map(id: str, service: TheService, caller: Anyone) -> Response:
    _visible_record(service, caller, id)
    with service.database.read() as connection:
        return Response(get_map(connection, id), media_type="image/png")


def _visible_record(service: Service, caller: Caller, record_id: str) -> Record:
    """A key that may not read history may still see the picture of what it measured itself."""
    with service.database.read() as connection:
        record = get_record(connection, record_id)
    if record.caller != caller.name:
        caller.require(Permission.READ)
    return record


def _cookie_flags(request: Request) -> dict[str, Any]:
    forwarded = request.headers.get("x-forwarded-proto", "").partition(",")[0].strip().lower()
    secure = "https" in (request.scope["scheme"], forwarded)
    return {"httponly": True, "samesite": "strict", "secure": secure}
