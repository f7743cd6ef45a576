"""The console's files, and the one page that loads them."""

import hashlib
import json
import posixpath
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jinja2 import Template

from app.text.translation import catalogue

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
    sheets = [files.pop(name) for name in list(files) if name.endswith(".css")]
    files["styles.css"] = Asset(b"\n".join(each.content for each in sheets), MEDIA_TYPES[".css"])
    parts = [files.pop(name) for name in list(files) if name.startswith("locales/zh/pages/")]
    words = {key: said for part in parts for key, said in json.loads(part.content).items()}
    phrases = json.dumps(words, ensure_ascii=False).encode()
    files["locales/zh/console.json"] = Asset(phrases, MEDIA_TYPES[".json"])
    sentences = json.dumps(list(catalogue("zh").items()), ensure_ascii=False).encode()
    files["locales/zh/service.json"] = Asset(sentences, MEDIA_TYPES[".json"])
    digest = hashlib.sha256(b"".join(each.content for each in files.values())).hexdigest()
    base = f"/static/console/{digest[:12]}"
    shell = Template((FOLDER / "shell.html").read_text("utf-8"), trim_blocks=True).render(
        base=base,
        modules=_with_imports("main.js", files),
    )
    return Bundle(shell, {f"{base}/{name}": asset for name, asset in files.items()})


def _with_imports(module: str, files: dict[str, Asset]) -> list[str]:
    """The page names them all, so that the browser need not find them one round trip at a time."""
    found = [module]
    for name in found:
        for path in re.findall(r'from "(\..+?)";', files[name].content.decode()):
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
            if imported not in found:
                found.append(imported)
    return found
