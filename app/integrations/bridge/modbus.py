"""A read-only Modbus TCP server. Holding and input registers are the same, under any unit id."""

import logging
from bisect import bisect_right
from collections.abc import Sequence

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from app.integrations.bridge.board import Board
from app.integrations.bridge.config import Modbus, cannot_listen
from app.integrations.bridge.registers import BLOCK, register_map

READ_HOLDING, READ_INPUT = 3, 4
# A PLC that was switched off never closes its connection, and their number is limited.
LONGEST_SILENCE_SECONDS = 3600

log = logging.getLogger(__name__)


async def serve_modbus(config: Modbus, board: Board) -> None:
    registers = register_map(board.channels)
    ends = [each.end for each in registers]

    async def fill(
        function: int,
        first: int,
        address: int,
        count: int,
        words: list[int],
        written: Sequence[int] | None,
    ) -> ExcCodes | None:
        if function not in (READ_HOLDING, READ_INPUT):
            return ExcCodes.ILLEGAL_FUNCTION
        with board.held_still():
            for each in registers[bisect_right(ends, address) :]:
                if each.address >= address + count:
                    break
                found = each.words(board, low_word_first=config.low_word_first)
                words[each.address - first : each.end - first] = found
        return None

    size = min(ends[-1] + BLOCK, 2**16 - 1)
    memory = SimData(0, count=size, values=0, datatype=DataType.REGISTERS)
    server = ModbusTcpServer(
        SimDevice(0, simdata=memory, action=fill),
        address=(config.host, config.port),
        max_silence=LONGEST_SILENCE_SECONDS,
    )
    try:
        await server.serve_forever(background=True)
    except RuntimeError as error:
        raise cannot_listen("Modbus", config.host, config.port) from error
    log.info("Modbus TCP is served on %s, port %s.", config.host, config.port)
    try:
        await server.serving
    finally:
        await server.shutdown()
