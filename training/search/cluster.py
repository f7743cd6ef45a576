"""Borrowing a Dask cluster, with its failures put in the user's words."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from app.errors import InvalidInputError, UnavailableError, excerpt

CONNECT_SECONDS = 10.0


@contextmanager
def cluster_client(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise InvalidInputError(
            "--scheduler needs Dask, which is not installed.", "Install overtone[dask]."
        ) from None
    with _connect(distributed, address) as client:
        _check_workers(client, address)
        try:
            yield client
        except (OSError, CancelledError, distributed.KilledWorker) as error:
            raise UnavailableError(
                f"The Dask cluster at {excerpt(address)} failed during the search: "
                f"{excerpt(error, 200)}.",
                "Check its scheduler's and workers' logs, and train again.",
            ) from error


def _connect(distributed: Any, address: str) -> Any:
    try:
        # A client that fails on its address is left half open, so that is checked first.
        distributed.comm.get_address_host_port(address)
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        raise InvalidInputError(
            f"{excerpt(address)} is not a Dask scheduler's address.", "Write it as tcp://HOST:PORT."
        ) from None
    except OSError:
        raise UnavailableError(
            f"No Dask scheduler answered at {excerpt(address)}.",
            "Start one with `dask scheduler`, or leave out --scheduler to search on this machine.",
        ) from None


def _check_workers(client: Any, address: str) -> None:
    """Workers run the search's own code, so they need the same release of it."""
    ours = version("overtone")
    fix = f"Run `dask worker ADDRESS` on machines that have overtone[train,dask]=={ours}."
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        theirs = set(client.run(version, "overtone").values())
    except TimeoutError:
        raise UnavailableError(
            f"The Dask scheduler at {excerpt(address)} has no workers.", fix
        ) from None
    except PackageNotFoundError:
        theirs = {None}
    if theirs != {ours}:
        raise UnavailableError(f"A worker at {excerpt(address)} lacks Overtone {ours}.", fix)
