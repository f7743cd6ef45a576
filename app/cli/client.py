"""How a command reaches a running service."""

import os
from pathlib import Path
from typing import Annotated, Any

import httpx
import typer

from app.errors import InvalidInputError
from app.integrations.tls import read_authority, trusting

LOCAL_URL = f"http://127.0.0.1:{os.environ.get('OVERTONE_PORT', '8000')}"

KeyOption = Annotated[str | None, typer.Option("--key", envvar="OVERTONE_KEY")]
CaFileOption = Annotated[
    Path | None,
    typer.Option("--ca-file", envvar="OVERTONE_CA_FILE", help="Your own authority's certificate."),
]


def service_client(url: str, key: str | None, ca_file: Path | None = None) -> httpx.Client:
    return httpx.Client(**client_options(url, key, ca_file))


def client_options(url: str, key: str | None, ca_file: Path | None) -> dict[str, Any]:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) >= 2**16:
        raise InvalidInputError(
            "{url!r} is not an address.",
            "Write it like {example}.",
            code="bad_address",
            url=url,
            example=LOCAL_URL,
        )
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InvalidInputError(
            "The API key contains characters that a key cannot have.",
            "Give what overtone keys create printed.",
            code="bad_key_characters",
        )
    return {
        "base_url": address,
        "headers": {"Authorization": f"Bearer {key}"} if key else {},
        "timeout": 120,
        "verify": trusting(read_authority(ca_file)),
        # A proxy that is set for the internet must not get what is meant for this machine.
        "trust_env": address.host not in ("127.0.0.1", "localhost", "::1"),
    }
