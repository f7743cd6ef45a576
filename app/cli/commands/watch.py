import time
from pathlib import Path
from typing import Annotated

import typer
from filelock import FileLock, Timeout

from app.cli.client import LOCAL_URL, CaFileOption, KeyOption, service_client
from app.cli.options import CovariateOption
from app.cli.terminal import say
from app.errors import ConflictError, UnavailableError
from app.integrations.spool import Spool
from app.integrations.watcher import Watcher
from app.models.store import check_task_name
from app.spectra.given_fields import given_fields, parse_description

command = typer.Typer()

POLL_SECONDS = 0.5


@command.command()
def watch(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, metavar="DIR")],
    task: Annotated[str, typer.Option()],
    url: Annotated[str, typer.Option(envvar="OVERTONE_URL", help="The service.")] = LOCAL_URL,
    key: KeyOption = None,
    ca_file: CaFileOption = None,
    instrument_id: str | None = None,
    lot: str | None = None,
    quantity: Annotated[str | None, typer.Option(help="Where the files do not say.")] = None,
    axis_unit: Annotated[str | None, typer.Option(help="Where the files do not say.")] = None,
    covariate: CovariateOption = None,
    pattern: Annotated[str, typer.Option(help="Only files named like this.")] = "*",
    settle: Annotated[
        float, typer.Option(min=0, help="Seconds that a file must stay the same.")
    ] = 2,
    state: Annotated[
        Path | None,
        typer.Option(help="Where to remember what was sent.", show_default="DIR/.overtone/TASK"),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Send what is there, then stop.")] = False,
) -> None:
    """Post each finished file in a folder to the service, exactly once."""
    check_task_name(task)
    fields = given_fields(
        covariate, instrument_id=instrument_id, lot=lot, quantity=quantity, axis_unit=axis_unit
    )
    parse_description(fields, ())  # A bad option must stop us, not get every file refused.
    state = state or folder / ".overtone" / task
    state.mkdir(parents=True, exist_ok=True)
    try:
        with service_client(url, key, ca_file) as client, FileLock(state / "lock", timeout=0):
            _run(Watcher(folder, Spool(state), client, task, fields, say, pattern, settle), once)
    except Timeout as error:
        raise ConflictError(f"Another watcher is sending {folder} to {task}.") from error


def _run(watcher: Watcher, once: bool) -> None:
    trouble = None
    while True:
        changing = watcher.collect()
        try:
            watcher.send()
            trouble = None
        except UnavailableError as error:
            if once:
                raise
            if str(error) != trouble:
                say(f"Waiting: {error}")
            trouble = str(error)
        if once and not changing:
            return
        time.sleep(POLL_SECONDS)
