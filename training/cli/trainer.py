"""overtone trainer: runs the trainings that are asked for in the console."""

import typer

from app.cli.options import DEFAULT_DATABASE_URL, DEFAULT_STORE, DatabaseOption, StoreOption

command = typer.Typer()


@command.command()
def trainer(
    store: StoreOption = DEFAULT_STORE, database_url: DatabaseOption = DEFAULT_DATABASE_URL
) -> None:
    """Run the console's training jobs, on the service's store and database, until stopped."""
    import threading
    from importlib.util import find_spec

    from app.calibrating.standby import TRAINING_EXTRA
    from app.cli.context import open_history
    from training.trainer.supervisor import Supervisor, stop_on_signals

    for library in TRAINING_EXTRA:
        if not find_spec(library):
            raise ModuleNotFoundError(name=library)  # Now, and not with each job.
    stopping = threading.Event()
    stop_on_signals(stopping)
    with open_history(database_url, store) as database:
        print("Waiting for jobs from the console.", flush=True)
        Supervisor(database, database_url, store).run(stopping)
