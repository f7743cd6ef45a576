"""The `overtone` command.

Each module of `app.cli.commands`, and each `overtone.commands` entry point, is a Typer app named
`command`. Only the one that was asked for is imported, which keeps the start quick.
"""

import os
import pkgutil
import sys
from importlib.metadata import EntryPoint, entry_points
from io import TextIOWrapper

import typer

from app.cli import commands
from app.cli.terminal import plain
from app.errors import OvertoneError

TRAINING_LIBRARIES = {
    "joblib", "onnxscript", "scipy", "sklearn", "threadpoolctl", "torch",
}  # fmt: skip


def available_commands() -> dict[str, EntryPoint]:
    group = "overtone.commands"
    own = [
        EntryPoint(module.name, f"{commands.__name__}.{module.name}:command", group)
        for module in pkgutil.iter_modules(commands.__path__)
    ]
    return {entry.name: entry for entry in [*own, *entry_points(group=group)]}


def build_cli(wanted: str | None) -> typer.Typer:
    cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @cli.callback()
    def overtone() -> None:
        """Turn near-infrared spectra into results that a factory can act on."""

    known = available_commands()
    for name in [wanted] if wanted in known else known:
        command: typer.Typer = known[name].load()
        # One function is a plain command; several are subcommands.
        cli.add_typer(command, name=name if len(command.registered_commands) > 1 else None)
    return cli


def main() -> None:
    if sys.argv[1:2] == ["serve"]:
        # Its matrices are small, and OpenBLAS's threads spin for far longer than they work.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # A name may lie outside the console's code page.
            stream.reconfigure(errors="backslashreplace")
    try:
        cli = build_cli(sys.argv[1] if len(sys.argv) > 1 else None)
        # On Windows, a pattern meant for another folder would be expanded against this one.
        cli(prog_name="overtone", windows_expand_args=sys.argv[1:2] != ["watch"])
    except OvertoneError as error:
        sys.exit(plain(f"Error: {error}"))
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_LIBRARIES:
            raise
        sys.exit(
            f"Error: This command needs {error.name}, which the serving install leaves out. "
            'Run pip install ".[train]" in the Overtone folder.'
        )
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(f"Error: {error.filename}: {error.strerror}.")
