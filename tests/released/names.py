"""Every command with its options, and every route with its parameters.

Run it as `freeze.py` is run; it prints them for that release.
"""

import json
import tempfile

import typer

from app.cli.main import build_cli
from tests.support.server import Server


def commands(command=None, path="overtone"):
    command = command or typer.main.get_command(build_cli(None))
    options = [name for each in command.params for name in each.opts if name.startswith("-")]
    found = [path, *(f"{path} {option}" for option in options)]
    for name, each in getattr(command, "commands", {}).items():
        found += commands(each, f"{path} {name}")
    return found


def routes(server):
    found = []
    for path, methods in server.client.get("/openapi.json").json()["paths"].items():
        for method, route in methods.items():
            parameters = [f" {each['name']}" for each in route.get("parameters", ())]
            found += [f"{method.upper()} {path}{each}" for each in ["", *parameters]]
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(folder, "models") as running:
        print(json.dumps({"commands": commands(), "routes": routes(running)}, indent=0))
