import itertools
import time
from pathlib import Path
from typing import Annotated

import typer
from filelock import FileLock, Timeout

from app.cli.client import LOCAL_URL, CaFileOption, KeyOption, service_client
from app.cli.options import CovariateOption
from app.cli.terminal import say
from app.errors import ConflictError, UnavailableError
from app.integrations.watching.watcher import Watcher
from app.models.store import check_task_name
from app.spectra.given_fields import given_fields, parse_description
from app.text.names import check_text
from app.text.times import site_zone

command = typer.Typer()

PATIENCE_SECONDS = 10


@command.command()
def watch(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, metavar="DIR")],
    task: Annotated[str, typer.Option()],
    url: Annotated[str, typer.Option(envvar="OVERTONE_URL", help="The service.")] = LOCAL_URL,
    key: KeyOption = None,
    ca_file: CaFileOption = None,
    instrument_id: str | None = None,
    lot: str | None = None,
    product: str | None = None,
    claimed: Annotated[str | None, typer.Option(help="The material that it is said to be.")] = None,
    stream: Annotated[str | None, typer.Option(help="The in-line probe's time series.")] = None,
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
    """Post each row of the files in a folder to the service, exactly once."""
    check_task_name(task)
    names = {"lot": lot, "product": product, "claimed": claimed, "stream": stream}
    fields = given_fields(
        covariate, instrument_id=instrument_id, quantity=quantity, axis_unit=axis_unit, **names
    )
    # A bad option must stop the command, rather than get every row refused.
    parse_description(fields, ())
    site_zone()
    for name, text in fields.items():
        check_text(text, name)
    state = state or folder / ".overtone" / task
    state.mkdir(parents=True, exist_ok=True)
    try:
        with service_client(url, key, ca_file) as client, FileLock(state / "lock", timeout=0):
            watcher = Watcher(
                folder, state, client, task, fields, say, pattern=pattern, settle=settle
            )
            _send_once(watcher, settle) if once else _keep_sending(watcher)
    except Timeout as error:
        raise ConflictError(
            "Another watcher is sending {folder} to {task}.",
            code="second_watcher",
            folder=folder,
            task=task,
        ) from error


def _send_once(watcher: Watcher, settle: float) -> None:
    """Everything is taken before any is sent, so that an outage leaves it its fields."""
    started = time.monotonic()
    is_changing = watcher.collect()
    # A table that keeps growing is not waited for without end.
    for looks in itertools.count():
        if not is_changing or (
            looks > 2 and time.monotonic() - started > 2 * settle + PATIENCE_SECONDS
        ):
            break
        time.sleep(watcher.seconds_to_next_look)
        is_changing = watcher.collect()
    watcher.send()
    if watcher.reports.has_problems or watcher.is_stuck:
        raise typer.Exit(1)


def _keep_sending(watcher: Watcher) -> None:
    trouble = None
    while True:
        watcher.collect()
        try:
            watcher.send()
            trouble = None
        except (UnavailableError, OSError) as error:
            if str(error) != trouble:
                say(f"Waiting: {error}")
            trouble = str(error)
        time.sleep(watcher.seconds_to_next_look)
