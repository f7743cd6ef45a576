"""What the bridge's file may say, and what a channel shows."""

import math
import struct
import time
from datetime import UTC, datetime

import pytest

from app.errors import InvalidInputError
from app.integrations.bridge.board import Board, Quality
from app.integrations.bridge.config import Channel, read_config
from app.integrations.bridge.registers import register_map
from app.models.result import Result
from app.models.targets import ClassPrediction, IdentityPrediction, ValuePrediction
from app.quality.streams.live import LiveValue

CHANNEL = '[[channel]]\ntask = "t"\nstream = "belt"\ntargets = { fat = "%" }\n'
FAT = ValuePrediction(2.5, "%", (2.4, 2.6))


def board_showing(prediction, expected="%", *, age=0, quality="good", unfit=()):
    channel = Channel(task="t", stream="belt", targets={"Fat": expected})
    result = Result(
        id="1",
        status="ok",
        reasons=[],
        predictions={"fat": prediction} if prediction else {},
        diagnostics={},
        verdict="pass",
    )
    live = LiveValue(
        **dict.fromkeys(["stream", "instrument_id", "lot", "product"]),
        **{"measured_at": datetime.now(UTC), "age_seconds": age, "scans": 1, "rejected": 0},
        **{"quality": quality, "unfit": list(unfit), "result": result},
    )
    board = Board([channel], service_timeout=1000)
    board.post(channel, live, time.monotonic())
    board.confirm()
    return board, channel


@pytest.mark.parametrize(
    ("given", "options", "quality"),
    [
        ([FAT], {}, Quality.GOOD),
        ([FAT], {"quality": "uncertain"}, Quality.UNCERTAIN),
        ([FAT], {"unfit": ["fat"]}, Quality.UNCERTAIN),
        ([FAT], {"age": 11}, Quality.STALE),
        ([FAT], {"quality": "bad"}, Quality.REJECTED),
        ([FAT, "g/kg"], {}, Quality.MISCONFIGURED),
        ([FAT, ["a"]], {}, Quality.MISCONFIGURED),
        ([None], {}, Quality.MISCONFIGURED),
        ([ClassPrediction("a", {"a": 0.9, "b": 0.1}, ["a"]), ["a"]], {}, Quality.GOOD),
        ([ClassPrediction("a", {"a": 0.6, "b": 0.4}, ["a", "b"]), ["a"]], {}, Quality.UNCERTAIN),
        ([IdentityPrediction(["a"], {"a": 0.5}), ["a"]], {}, Quality.GOOD),
        ([IdentityPrediction([], {"a": 5.0}), ["a"]], {}, Quality.UNCERTAIN),
    ],
)
def test_only_a_good_value_passes_and_a_bad_one_has_no_number(given, options, quality):
    board, channel = board_showing(*given, **options)
    shown = board.show(channel)
    assert (shown.quality, shown.verdict == "pass") == (quality, quality == Quality.GOOD)
    assert quality.has_value or shown.figures["Fat"].cells.value is None


def test_a_float_can_have_its_low_word_first():
    board, channel = board_showing(FAT)
    (value,) = [each for each in register_map([channel]) if each.name == "belt.Fat"]
    high, low = value.words(board, low_word_first=False)
    assert math.isclose(struct.unpack(">f", struct.pack(">HH", high, low))[0], 2.5)
    assert value.words(board, low_word_first=True) == (low, high)


def test_it_listens_on_loopback_and_uses_tls_to_reach_any_other_broker(tmp_path):
    path = tmp_path / "bridge.toml"
    path.write_text(f'\ufeff{CHANNEL}[modbus]\n[opcua]\n[mqtt]\nhost = "broker.example"', "utf-8")
    config = read_config(path)
    assert (config.modbus.host, config.opcua.host) == ("127.0.0.1", "127.0.0.1")
    assert config.mqtt.uses_tls


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'{CHANNEL}[opcua]\nhost = "0.0.0.0"', "certificate"),
        (CHANNEL, r"\[modbus\]"),
        ("[modbus]", "channel"),
        (f"{CHANNEL}{CHANNEL}[modbus]", "name of its own"),
        (f'{CHANNEL}instrument_id = "a"\n[modbus]', "either"),
        (f"{CHANNEL}[modbus]\nprot = 502", "prot"),
        (f"{CHANNEL}address = 1\n[modbus]", "no room"),
        (f"{CHANNEL}address = 65530\n[modbus]", "no room"),
        ("url = ", "not TOML"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bridge.toml").write_text(text)
    with pytest.raises(InvalidInputError, match=cause):
        register_map(read_config(tmp_path / "bridge.toml").channel)
