"""Replies whose types are msgspec's, which FastAPI cannot encode."""

from starlette.responses import Response

from app.history.writing import encode_json


def json_reply(body: object) -> Response:
    return Response(encode_json(body), media_type="application/json")
