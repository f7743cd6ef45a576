"""Streams at one simulated scan a second, through the service and the bridge to real clients.

A delay runs from just before the scan is posted until a client has it. MQTT's is taken for every
scan, and those of OPC UA and Modbus for the first stream's.
"""

import argparse
import asyncio
import json
import logging
import os
import re
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
from asyncua import Client
from pymodbus.client import AsyncModbusTcpClient

from tests.integrations.authority import Authority
from tests.integrations.bridge.programs import Broker, bridge
from tests.integrations.receiver import receiving
from tests.support.calibrations import body, publish
from tests.support.postgres import free_port
from tests.support.server import Server, eventually

POLL_SECONDS = 0.01
GOOD, FIRST_QUALITY = 192, 100


class Line:
    """`sent` has the time at which each record was posted, and the others when it was seen."""

    def __init__(self, server, ports, streams, seconds):
        self.server, self.ports, self.streams, self.seconds = server, ports, streams, seconds
        self.sent, self.by_opcua, self.by_modbus = {}, {}, {}
        self.bodies = [body(12 + np.sin(seed), seed=seed) for seed in range(97)]

    def datachange_notification(self, node, value, data):
        self.by_opcua.setdefault(value, time.time())

    async def run(self, each_minute):
        url = f"opc.tcp://127.0.0.1:{self.ports['opcua']}/overtone"
        self.modbus = AsyncModbusTcpClient("127.0.0.1", port=self.ports["modbus"], timeout=60)
        async with Client(url, timeout=60, watchdog_intervall=60) as opcua, self.modbus:
            subscription = await opcua.create_subscription(1000 * POLL_SECONDS, self)
            await subscription.subscribe_data_change(opcua.get_node("ns=2;s=s0/Result.RecordId"))
            start = time.time()
            async with asyncio.TaskGroup() as tasks:
                for stream in range(self.streams):
                    tasks.create_task(self.probe(stream, start))
                for second in range(0, self.seconds, 60):
                    await asyncio.sleep(start + second - time.time())
                    each_minute(second)
            each_minute(round(time.time() - start))
            await asyncio.sleep(1)
            blocks = [await self.read(FIRST_QUALITY * (1 + n)) for n in range(self.streams)]
            return sum(block[0] == GOOD for block in blocks)

    async def read(self, address):
        return (await self.modbus.read_input_registers(address, count=3)).registers

    async def probe(self, stream, start):
        """A connection of its own, on which a scan waits for the last one's answer."""
        connection = await asyncio.open_connection("127.0.0.1", self.server.port)
        names = {"stream": f"s{stream}", "lot": f"lot-{stream}", "instrument_id": f"probe-{stream}"}
        for second in range(self.seconds):
            await asyncio.sleep(start + second + stream / self.streams - time.time())
            count = None if stream else (await self.read(FIRST_QUALITY))[2]
            posted = time.time()
            record_id = await post(*connection, self.bodies[(stream + second) % 97] | names)
            self.sent[record_id] = posted
            if not stream:
                while (await self.read(FIRST_QUALITY))[2] == count:
                    await asyncio.sleep(POLL_SECONDS)
                self.by_modbus[record_id] = time.time()
        connection[1].close()

    def report(self, name, seen):
        delays = [1000 * (seen[id] - posted) for id, posted in self.sent.items() if id in seen]
        median, high, most = np.percentile(delays, [50, 99, 100])
        within = np.mean(np.array(delays) <= 200)
        print(
            f"{name:7} {len(delays):6} results: median {median:.0f} ms, p99 {high:.0f} ms, "
            f"at most {most:.0f} ms; {within:.1%} within 200 ms"
        )


async def post(reader, writer, spectrum):
    """Written by hand, since a client library would take as much processor time as the service."""
    content = json.dumps(spectrum).encode()
    head = "POST /api/v1/tasks/moisture/predict HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    writer.write(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
    length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))[1]
    return json.loads(await reader.readexactly(int(length)))["results"][0]["id"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
    logging.getLogger("asyncua").setLevel(logging.ERROR)
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        publish(folder / "store", "moisture")
        server = running.enter_context(Server(folder, folder / "store"))
        receiver = running.enter_context(receiving())
        for path, setting in {
            "tasks/moisture/specification": {"limits": {"moisture": {"high": 13}}},
            "webhooks/lims": {"url": receiver.url, "events": ["fail", "average"]},
        }.items():
            setting["reason"] = "A benchmark."
            server.client.put(f"/api/v1/{path}", json=setting).raise_for_status()
        broker = running.enter_context(Broker(folder, Authority(folder)))
        heard = running.enter_context(broker.subscriber())
        ports = {"modbus": free_port(), "opcua": free_port()}
        config = f'url = "{server.url}"\n{broker.section}'
        config += "".join(f"[{name}]\nport = {port}\n" for name, port in ports.items())
        for number in range(options.streams):
            config += f'[[channel]]\ntask = "moisture"\nstream = "s{number}"\n'
            config += 'targets = { moisture = "%" }\n'
        bridging = running.enter_context(bridge(folder, config, *ports.values()))
        eventually(lambda: any(payload == "online" for _, payload, _ in heard))
        processes = [psutil.Process(each.process.pid) for each in (server, bridging)]

        def each_minute(second):
            service, bridge = (
                f"{each.memory_info().rss / 2**20:.0f} MB, {each.cpu_percent():3.0f}% of a core"
                for each in processes
            )
            load = os.getloadavg()[0]
            print(f"{second:4} s: service {service}; bridge {bridge}; load {load:.1f}", flush=True)

        line = Line(server, ports, options.streams, options.seconds)
        good = asyncio.run(line.run(each_minute))
        by_mqtt = {payload["id"]: at for topic, payload, at in heard[::-1] if "results" in topic}
        for name, seen in [
            ("MQTT", by_mqtt),
            ("OPC UA", line.by_opcua),
            ("Modbus", line.by_modbus),
        ]:
            line.report(name, seen)
        windows = len(receiver.received("average"))
        print(
            f"{len(line.sent)} scans; {good} streams good at the end; {windows} windows announced"
        )


if __name__ == "__main__":
    main()
