"""Streams at one simulated scan a second, through the service and the bridge to real clients.

A delay runs from just before the scan is posted until a client has it. MQTT's is taken for every
scan, and those of OPC UA and Modbus for the first stream's.
"""

import argparse
import asyncio
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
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
        self.modbus = AsyncModbusTcpClient("127.0.0.1", port=self.ports["modbus"])
        async with (
            Client(url, timeout=30) as opcua,
            self.modbus,
            httpx.AsyncClient(base_url=self.server.url, trust_env=False, timeout=60) as self.http,
        ):
            subscription = await opcua.create_subscription(1000 * POLL_SECONDS, self)
            await subscription.subscribe_data_change(opcua.get_node("ns=2;s=s0/Result.RecordId"))
            start = time.time()
            async with asyncio.TaskGroup() as tasks:
                for scan in range(self.streams * self.seconds):
                    await asyncio.sleep(start + scan / self.streams - time.time())
                    tasks.create_task(self.send(scan))
                    if scan % (60 * self.streams) == 0:
                        each_minute(scan // self.streams)
            each_minute(self.seconds)
            await asyncio.sleep(1)
            blocks = [await self.read(FIRST_QUALITY * (1 + n)) for n in range(self.streams)]
            return sum(block[0] == GOOD for block in blocks)

    async def read(self, address):
        return (await self.modbus.read_input_registers(address, count=3)).registers

    async def send(self, scan):
        stream = scan % self.streams
        spectrum = {**self.bodies[scan % 97], "stream": f"s{stream}", "lot": f"lot-{stream}"}
        spectrum["instrument_id"] = f"probe-{stream}"
        count = None if stream else (await self.read(FIRST_QUALITY))[2]
        posted = time.time()
        reply = await self.http.post("/api/v1/tasks/moisture/predict", json=spectrum)
        record_id = reply.raise_for_status().json()["results"][0]["id"]
        self.sent[record_id] = posted
        if not stream:
            while (await self.read(FIRST_QUALITY))[2] == count:
                await asyncio.sleep(POLL_SECONDS)
            self.by_modbus[record_id] = time.time()

    def report(self, name, seen):
        delays = [1000 * (seen[id] - posted) for id, posted in self.sent.items() if id in seen]
        median, high, most = np.percentile(delays, [50, 99, 100])
        within = np.mean(np.array(delays) <= 200)
        print(
            f"{name:7} {len(delays):6} results: median {median:.0f} ms, p99 {high:.0f} ms, "
            f"at most {most:.0f} ms; {within:.1%} within 200 ms"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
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
