import asyncio
import logging
import signal
import sys
from collections.abc import Coroutine, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import httpx
import typer

from app.cli.client import LOCAL_URL, KeyOption, client_options
from app.cli.terminal import print_table
from app.errors import InvalidInputError
from app.integrations.bridge.board import Board
from app.integrations.bridge.config import BridgeConfig, read_config
from app.integrations.bridge.following import ServiceApi, follow
from app.integrations.bridge.registers import register_map

command = typer.Typer()

LIBRARIES = {"asyncua", "pymodbus", "aiomqtt", "cryptography"}


@command.command()
def bridge(
    file: Annotated[Path, typer.Option("--config", help="A TOML file; see docs/bridge.md.")],
    key: KeyOption = None,
    only_map: Annotated[
        bool, typer.Option("--register-map", help="Print the Modbus registers, and stop.")
    ] = False,
) -> None:
    """Serve results to PLCs, by OPC UA, Modbus TCP and MQTT."""
    config = read_config(file)
    if config.modbus or only_map:
        registers = register_map(config.channel)
        rows = [(each.address, each.kind, each.name, each.meaning) for each in registers]
        print_table(["Address", "Type", "Name", "Holds"], rows)
    if only_map:
        return
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("app").setLevel(logging.INFO)
    # The MQTT library needs the loop that is not the default on Windows.
    with (
        asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
        suppress(asyncio.CancelledError),
    ):
        runner.run(_serve(config, file, config.key or key))


async def _serve(config: BridgeConfig, file: Path, key: str | None) -> None:
    if sys.platform != "win32" and (own := asyncio.current_task()):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, own.cancel)
    options = client_options(config.url or LOCAL_URL, key, config.ca_file)
    async with httpx.AsyncClient(**options) as client:
        api = ServiceApi(client, config.service_timeout)
        board = Board(config.channel, config.service_timeout)
        try:
            async with asyncio.TaskGroup() as tasks:
                for part in _parts(config, file, api, board):
                    tasks.create_task(part)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None


def _parts(
    config: BridgeConfig, file: Path, api: ServiceApi, board: Board
) -> Iterator[Coroutine[None, None, None]]:
    """Each protocol's library is imported only if it is used."""
    yield follow(api, board)
    try:
        if config.modbus:
            from app.integrations.bridge.modbus import serve_modbus

            yield serve_modbus(config.modbus, board)
        if config.opcua:
            from app.integrations.bridge.opcua import serve_opcua

            yield serve_opcua(config.opcua, board)
        if config.mqtt:
            from app.integrations.bridge.mqtt import Publisher

            yield Publisher(
                config.mqtt, config.mqtt.state or file.with_suffix(".state"), api, board
            ).run()
    except ModuleNotFoundError as error:
        if error.name not in LIBRARIES:
            raise
        raise InvalidInputError(
            "The bridge needs {library}, which the serving install leaves out.",
            'Run pip install ".[bridge]" in the Overtone folder.',
            code="bridge_not_installed",
            library=error.name,
        ) from error
