"""The service's English that a console user can meet, as templates found in its source."""

import ast
import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# What only a terminal, a log or another program is told.
ELSEWHERE = (
    "app/cli/", "app/api/open_inference/", "app/api/openapi.py", "app/api/routes/open_inference.py",
    "app/api/server/launch.py", "app/integrations/bridge/", "app/integrations/watching/",
    "app/history/backups.py", "app/history/archiving.py", "app/history/schema.py", "app/metrics.py",
    "app/settings.py", "app/spectra/readers/json_body.py",
)  # fmt: skip
# What the console's training jobs report, as notes or as the reason why they failed.
OF_TRAINING = ("training/data/", "training/job.py", "training/train", "training/extension.py",
               "training/stored_data.py", "training/recipes/identity.py")  # fmt: skip
FOR_PROGRAMMERS = {"description", "help", "summary", "examples", "reason", "json_schema_extra"}
FIELD = re.compile(r"\{([^{}]*)\}")


def service_sentences():
    """Each template with the first file that has it. Fields are numbered from {0}."""
    found = {}
    for path in sorted([*ROOT.glob("app/**/*.py"), *ROOT.glob("training/**/*.py")]):
        name = path.relative_to(ROOT).as_posix()
        if name.startswith(OF_TRAINING) or (name[:4] == "app/" and not name.startswith(ELSEWHERE)):
            for text in _texts(ast.parse(path.read_text("utf-8"))):
                for sentence in sentences_of(text):
                    found.setdefault(sentence, name)
    for key, wording in tomllib.loads((ROOT / "training/wording.toml").read_text("utf-8")).items():
        if is_of_fitness(key):
            found |= dict.fromkeys(sentences_of(wording["en"]), "training/wording.toml")
    return found


def is_of_fitness(key):
    return re.fullmatch(r"(un|partly_)?fit(_simulated)?|(rpd|accuracy)_(not_)?met|.*_finding", key)


def sentences_of(text):
    # A field before a capital letter is a sentence of its own.
    text = re.sub(r"^\{\} (?=[A-Z][a-z]* )", "", FIELD.sub("{}", text).strip())
    if not re.search(r"[a-zA-Z\d}`'\")=:][.?]$|\. [^.]+\}$|: \{\}$", text):
        return []
    parts = re.split(r"(?<=[.?]) (?!\w*\W*$)|(?<=[.?]) (?=\{\}$)", text)
    return [_numbered(part) for part in parts if re.search(r"[A-Za-z]{2} \S|\} [a-z]{2}", part)]


def _numbered(template):
    numbers = iter(range(100))
    return FIELD.sub(lambda _: f"{{{next(numbers)}}}", template)


def _texts(node):
    match node:
        case ast.Expr(ast.Constant()) | ast.Assert():
            return
        case ast.keyword(arg) if arg in FOR_PROGRAMMERS:
            return
        case ast.Call(ast.Attribute(ast.Name("log"))) | ast.Call(
            ast.Name("parameter" | "TypeError")
        ):
            return
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr(parts):
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts)
            for part in parts:
                if isinstance(part, ast.FormattedValue):
                    yield from _texts(part.value)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _texts(child)
