"""Which certificate authorities Overtone's own connections trust."""

import re
import ssl
from functools import lru_cache
from pathlib import Path

import certifi

from app.errors import InvalidInputError


@lru_cache(maxsize=32)
def trusting(authority: str | None = None) -> ssl.SSLContext:
    """Trust the public authorities, the operating system's, and a plant's own, given as PEM."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    if authority is not None:
        try:
            context.load_verify_locations(cadata=authority)
        except (ssl.SSLError, ValueError, TypeError) as error:
            raise InvalidInputError(
                "The certificate authority's certificate cannot be read.",
                "Give the certificate itself, as PEM or DER.",
                code="bad_certificate",
                field="ca_certificate",
            ) from error
    return context


def read_authority(path: Path | None) -> str | None:
    """A file's certificates as PEM, without any key or text beside them. Windows exports DER."""
    if path is None:
        return None
    content = path.read_bytes()
    found = re.findall(
        rb"(?s)-----BEGIN CERTIFICATE-----[!-~\s]*?-----END CERTIFICATE-----", content
    )
    authority = b"\n".join(found).decode() or ssl.DER_cert_to_PEM_cert(content)
    trusting(authority)
    return authority
