"""The console's files, and the one page that loads them."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Template

FOLDER = Path(__file__).parent
# Not the system's table, which on some machines calls a script plain text.
MEDIA_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    "": "text/plain",
}


@dataclass(frozen=True)
class Asset:
    content: bytes
    media_type: str


@dataclass(frozen=True)
class Bundle:
    """`files` go by address. Each address holds a digest of them all, so none is ever stale."""

    shell: str
    files: dict[str, Asset]


@cache
def bundle() -> Bundle:
    static = FOLDER / "static"
    files = {
        path.relative_to(static).as_posix(): Asset(path.read_bytes(), MEDIA_TYPES[path.suffix])
        for path in sorted(static.rglob("[!.]*"))
        if path.is_file() and path.suffix in MEDIA_TYPES
    }
    digest = hashlib.sha256(b"".join(each.content for each in files.values())).hexdigest()
    base = f"/static/console/{digest[:12]}"
    shell = Template((FOLDER / "shell.html").read_text("utf-8"), trim_blocks=True).render(
        base=base,
        styles=[name for name in files if name.startswith("styles/")],
        modules=[name for name in files if name.endswith(".js") and "vendor/" not in name],
    )
    return Bundle(shell, {f"{base}/{name}": asset for name, asset in files.items()})
