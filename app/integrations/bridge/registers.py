"""The Modbus register map. It follows from the bridge's file alone, so it never moves by itself."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from app.errors import InvalidInputError
from app.integrations.bridge.board import Board, Figure
from app.integrations.bridge.config import Channel, UnitOrClasses
from app.text.names import find_name

# Blocks start at round addresses, and one request of at most 125 registers reads a usual one whole.
BLOCK = 100
FIRST_TARGET, TARGET_SIZE = 10, 8
VERDICTS = {None: 0, "pass": 1, "fail": 2, "review": 3}
FORMATS = {"uint16": ">H", "uint32": ">I", "float32": ">f"}
LARGEST_FLOAT = 3.4e38


@dataclass(frozen=True)
class Register:
    address: int
    kind: Literal["uint16", "uint32", "float32"]
    name: str
    meaning: str
    read: Callable[[Board], float]

    @property
    def end(self) -> int:
        return self.address + (1 if self.kind == "uint16" else 2)

    def words(self, board: Board, *, low_word_first: bool) -> tuple[int, ...]:
        packed = struct.pack(FORMATS[self.kind], self.read(board))
        words = struct.unpack(f">{len(packed) // 2}H", packed)
        return words[::-1] if low_word_first else words


def register_map(channels: Sequence[Channel]) -> list[Register]:
    """In order of address."""
    registers = [
        Register(0, "uint16", "heartbeat", "goes up by 1 each second", lambda b: b.heartbeat),
        Register(1, "uint16", "service", "1 while it answers", lambda b: b.has_service),
    ]
    for channel in channels:
        following = math.ceil(registers[-1].end / BLOCK) * BLOCK
        registers += _block(channel, following if channel.address is None else channel.address)
    registers.sort(key=lambda each: each.address)
    for lower, upper in pairwise(registers):
        if lower.end > upper.address or upper.end > 2**16:
            raise InvalidInputError(
                "There is no room for {name!r} at register {address}.",
                "Give its channel another address.",
                code="register_taken",
                name=upper.name,
                address=upper.address,
            )
    return registers


def _block(channel: Channel, start: int) -> Iterator[Register]:
    def measured_at(board: Board) -> int:
        live = board.show(channel).live
        return min(max(int(live.measured_at.timestamp()), 0), 2**32 - 1) if live else 0

    name = channel.name
    yield from [
        Register(
            start,
            "uint16",
            f"{name}.quality",
            "192 good, 64 uncertain, less is bad",
            lambda b: b.show(channel).quality,
        ),
        Register(
            start + 1,
            "uint16",
            f"{name}.verdict",
            "1 pass, 2 fail, 3 review, 0 none",
            lambda b: VERDICTS[b.show(channel).verdict],
        ),
        Register(
            start + 2,
            "uint16",
            f"{name}.count",
            "goes up with new results",
            lambda b: b.show(channel).count % 2**16,
        ),
        Register(
            start + 3,
            "uint16",
            f"{name}.age",
            "seconds",
            lambda b: int(min(b.age(channel), 2**16 - 1)),
        ),
        Register(start + 4, "uint32", f"{name}.time", "of measurement, as Unix time", measured_at),
    ]
    for place, target in enumerate(channel.targets):
        yield from _target(channel, target, start + FIRST_TARGET + place * TARGET_SIZE)


def _target(channel: Channel, target: str, start: int) -> Iterator[Register]:
    expected, name = channel.targets[target], f"{channel.name}.{target}"

    def figure(board: Board) -> Figure:
        return board.show(channel).figures[target]

    def cell(field: str) -> Callable[[Board], float]:
        return lambda board: _as_number(getattr(figure(board).cells, field), expected)

    if isinstance(expected, str):
        yield Register(start, "float32", name, expected, cell("value"))
        yield Register(start + 2, "float32", f"{name}.low", "of the 95% interval", cell("low"))
        yield Register(start + 4, "float32", f"{name}.high", "of the 95% interval", cell("high"))
    else:
        numbered = "".join(f"{place} {label}, " for place, label in enumerate(expected, 1))
        yield Register(start, "float32", name, f"{numbered}0 any other", cell("value"))
    yield Register(
        start + 6, "uint16", f"{name}.quality", "of this target", lambda b: figure(b).quality
    )


def _as_number(value: float | str | None, expected: UnitOrClasses) -> float:
    if isinstance(value, str):
        label = find_name(value, expected)
        return 0 if label is None else expected.index(label) + 1
    return value if value is not None and abs(value) < LARGEST_FLOAT else math.nan
