"""The console's English, as found in its source."""

import json
import re

from app.console.assets import FOLDER

STATIC = FOLDER / "static"
SCRIPTS = [path for path in sorted(STATIC.rglob("*.js")) if "vendor" not in path.parts]
CALL = r"(?<![\w.])(?<!function )t\(\s*"


def phrases():
    source = "".join(path.read_text("utf-8") for path in SCRIPTS)
    assert not re.findall(CALL + r'[^"\s].*', source), "t() takes a literal"
    return list(dict.fromkeys(map(json.loads, re.findall(CALL + r'("(?:[^"\\]|\\.)*")', source))))
