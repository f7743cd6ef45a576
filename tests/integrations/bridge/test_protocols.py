"""Real clients read the bridge, through restarts of each side."""

import asyncio
import math
from contextlib import ExitStack
from datetime import datetime
from types import SimpleNamespace

import pytest
from asyncua import Client, ua
from asyncua.crypto.cert_gen import setup_self_signed_certificate
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from cryptography.x509.oid import ExtendedKeyUsageOID

from tests.integrations.authority import Authority
from tests.integrations.bridge.programs import Broker, bridge, mbpoll, registers
from tests.support.calibrations import AXIS, body
from tests.support.postgres import free_port
from tests.support.server import Server, eventually

DARK = {"values": [0] * len(AXIS)}
CHANNELS = """
[[channel]]
task = "moisture"
instrument_id = "line-1"
targets = { moisture = "%" }

[[channel]]
task = "moisture"
stream = "传送带"
targets = { moisture = "%" }
stale_seconds = 4

[[channel]]
name = "intake"
task = "grain"
instrument_id = "line-1"
targets = { kind = ["rye", "oats"] }
"""
GOOD, REJECTED, STALE, NO_SERVICE, NO_RESULT = 192, 16, 20, 24, 32


@pytest.fixture(scope="module")
def plant(trained_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plant")
    plant = SimpleNamespace(modbus=free_port(), opcua=free_port())
    with ExitStack() as running:
        plant.server = server = running.enter_context(Server(folder, trained_store))
        viewer = server.key("viewer")["Authorization"].split()[1]
        server.client.headers.update(server.key("admin"))
        limits = {"limits": {"moisture": {"high": 13}}, "reason": "The customer's."}
        server.client.put("/api/v1/tasks/moisture/specification", json=limits).raise_for_status()
        plant.broker = running.enter_context(Broker(folder, Authority(folder)))
        plant.heard = running.enter_context(plant.broker.subscriber())
        config = (
            f'url = "{server.url}"\nkey = "{viewer}"\nservice_timeout = 3\n{CHANNELS}'
            f"[modbus]\nport = {plant.modbus}\n[opcua]\nport = {plant.opcua}\n"
            f"{plant.broker.section}"
        )
        plant.bridge = running.enter_context(bridge(folder, config, plant.modbus, plant.opcua))
        eventually(lambda: last(plant, "status") == "online")
        yield plant


def last(plant, topic):
    return next((payload for name, payload, _ in reversed(plant.heard) if name == topic), None)


def published(plant):
    return {payload["id"] for name, payload, _ in plant.heard if name.startswith("results/")}


def measure(plant, spectrum, task="moisture"):
    reply = plant.server.predict(task, {**spectrum, "instrument_id": "line-1"})
    return reply.raise_for_status().json()["results"][0]


def with_opcua(port, act):
    async def connected():
        async with Client(f"opc.tcp://127.0.0.1:{port}/overtone", timeout=30) as client:
            return await act(client)

    return asyncio.run(connected())


def read_nodes(plant, *paths):
    async def read(client):
        nodes = [client.get_node(f"ns=2;s={path}") for path in paths]
        return [await node.read_data_value(raise_on_bad_status=False) for node in nodes]

    return with_opcua(plant.opcua, read)


def assert_bad_everywhere(plant, channel, address, quality, status, word):
    eventually(lambda: registers(plant.modbus, address, 2) == [quality, 0])
    assert all(map(math.isnan, registers(plant.modbus, address + 10, 3, "3:float")))
    eventually(lambda: last(plant, f"channels/{channel}")["quality"] == word)
    assert last(plant, f"channels/{channel}")["targets"]["moisture"]["value"] is None
    for data in read_nodes(plant, f"{channel}/moisture", f"{channel}/Result.Verdict"):
        assert (data.StatusCode.name, data.Value.Value) == (status, None)


def test_a_result_reaches_every_client_with_its_unit_time_and_verdict(plant):
    assert registers(plant.modbus, 300) == [NO_RESULT]
    result = measure(plant, body(11, lot="L-1"))
    measure(plant, body(kind="oats"), "grain")
    moisture = result["predictions"]["moisture"]
    figures = [moisture["value"], *moisture["interval"]]

    eventually(lambda: registers(plant.modbus, 300) == [GOOD])
    for kind in "34":
        assert registers(plant.modbus, 100, 2, kind) == [GOOD, 1]
        assert registers(plant.modbus, 110, 3, f"{kind}:float") == pytest.approx(figures, abs=1e-3)
    assert registers(plant.modbus, 310, 1, "3:float") == [2]
    beat = registers(plant.modbus, 0)
    eventually(lambda: registers(plant.modbus, 0) > beat)
    assert "line-1.moisture" in plant.bridge.log.read_text()

    names = ("moisture", "moisture.Low", "moisture.High", "Result.Verdict", "Result.Lot")
    *values, units, kind = read_nodes(
        plant, *(f"line-1/{name}" for name in (*names, "moisture/EngineeringUnits")), "intake/kind"
    )
    assert [each.Value.Value for each in values] == [*figures, "pass", "L-1"]
    assert (units.Value.Value.DisplayName.Text, kind.Value.Value) == ("%", "oats")
    record = plant.server.client.get(f"/api/v1/predictions/{result['id']}").json()
    assert values[0].SourceTimestamp == datetime.fromisoformat(record["received_at"])

    eventually(lambda: result["id"] in published(plant))
    assert last(plant, "results/moisture")["predictions"] == result["predictions"]
    assert last(plant, "channels/line-1")["targets"]["moisture"]["value"] == figures[0]


def test_no_client_can_write(plant):
    assert "Illegal function" in mbpoll(plant.modbus, "-t", "4", "-r", 100, write=[GOOD]).stderr
    with pytest.raises(ua.UaStatusCodeError, match=r"BadUserAccessDenied|BadNotWritable"):
        with_opcua(plant.opcua, lambda c: c.get_node("ns=2;s=line-1/moisture").write_value(1.0))


def test_a_rejected_scan_and_a_silent_stream_are_bad(plant):
    measure(plant, DARK)
    assert_bad_everywhere(plant, "line-1", 100, REJECTED, "BadSensorFailure", "rejected")
    eventually(
        lambda: (
            measure(plant, body(15, stream="传送带"))
            and registers(plant.modbus, 200, 2) == [GOOD, 2]
        )
    )
    assert_bad_everywhere(plant, "传送带", 200, STALE, "BadTimeout", "stale")


def test_values_go_bad_while_the_service_is_away_and_return_with_it(plant):
    measure(plant, body(11))
    eventually(lambda: registers(plant.modbus, 100) == [GOOD])
    plant.server.kill()
    assert_bad_everywhere(plant, "line-1", 100, NO_SERVICE, "BadNoCommunication", "no_service")
    assert (registers(plant.modbus, 1), last(plant, "status")) == ([0], "no_service")
    plant.server.start()
    eventually(lambda: registers(plant.modbus, 100) == [GOOD])
    assert registers(plant.modbus, 200) != [GOOD]


def test_no_result_is_missed_while_the_broker_or_the_bridge_is_away(plant):
    plant.broker.stop()
    owed = {measure(plant, body(10))["id"] for _ in range(3)}
    plant.broker.start()
    eventually(lambda: owed <= published(plant))

    eventually(lambda: last(plant, "status") == "online")
    plant.bridge.kill()
    eventually(lambda: last(plant, "status") == "offline")
    owed = {measure(plant, body(15))["id"] for _ in range(3)}
    plant.bridge.start()
    eventually(lambda: owed <= published(plant))
    eventually(lambda: registers(plant.modbus, 100, 2) == [GOOD, 2])
    assert read_nodes(plant, "line-1/Result.Verdict")[0].Value.Value == "fail"


def test_it_says_goodbye_when_stopped_and_stops_even_as_the_broker_does(plant):
    eventually(lambda: last(plant, "status") == "online")
    plant.bridge.process.terminate()
    assert plant.bridge.process.wait(30) == 0
    eventually(lambda: last(plant, "status") == "offline")
    plant.bridge.start()
    eventually(lambda: last(plant, "status") == "online")
    plant.broker.process.terminate()
    plant.bridge.process.terminate()
    assert plant.bridge.process.wait(30) == 0
    plant.broker.process.wait()
    plant.broker.start()
    plant.bridge.start()


def test_with_certificates_only_a_listed_client_gets_in_and_only_encrypted(service, tmp_path):
    def make(name, use):
        files = (tmp_path / f"{name}.pem", tmp_path / f"{name}.der")
        asyncio.run(setup_self_signed_certificate(*files, f"urn:{name}", "localhost", [use], {}))

    async def read(name):
        client = Client(f"opc.tcp://127.0.0.1:{port}/overtone", timeout=30)
        if name:
            client.application_uri = f"urn:{name}"
            files = (str(tmp_path / f"{name}.{kind}") for kind in ("der", "pem"))
            await client.set_security(SecurityPolicyBasic256Sha256, *files)
        async with client:
            return await client.get_node("ns=2;s=Heartbeat").read_value()

    make("bridge", ExtendedKeyUsageOID.SERVER_AUTH)
    for name in ("scada", "stranger"):
        make(name, ExtendedKeyUsageOID.CLIENT_AUTH)
    (tmp_path / "clients").mkdir()
    (tmp_path / "clients/scada.der").write_bytes((tmp_path / "scada.der").read_bytes())
    port = free_port()
    files = 'certificate = "bridge.der"\nprivate_key = "bridge.pem"\nclients = "clients"'
    with bridge(
        tmp_path, f'url = "{service.url}"\n{CHANNELS}[opcua]\nport = {port}\n{files}', port
    ):
        assert isinstance(asyncio.run(read("scada")), int)
        for name in ("stranger", None):
            with pytest.raises(ua.UaError):
                asyncio.run(read(name))
