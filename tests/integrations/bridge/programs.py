"""The bridge as a process, and Debian's broker and Modbus client, all on loopback."""

import json
import re
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager

from tests.support.fixtures import need
from tests.support.postgres import free_port
from tests.support.server import OVERTONE, environment, eventually


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Program:
    """A process that is ready once it listens on its ports, and may be started again."""

    def __init__(self, command, log, ports):
        self.command, self.log, self.ports = command, log, ports

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=environment())
        eventually(self.is_ready, seconds=90)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return all(map(is_listening, self.ports))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()


def bridge(folder, config, *ports):
    (folder / "bridge.toml").write_text(config, encoding="utf-8")
    command = [OVERTONE, "bridge", "--config", folder / "bridge.toml"]
    return Program(command, folder / "bridge.log", ports)


class Broker(Program):
    """Mosquitto with TLS and a password. It keeps its subscribers' messages when it is stopped."""

    def __init__(self, folder, authority):
        program = need(shutil.which("mosquitto", path="/usr/sbin:/usr/bin"), "mosquitto")
        self.port, self.authority = free_port(), authority
        passwords, config = folder / "passwords", folder / "mosquitto.conf"
        subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "plant", "secret"], check=True)
        config.write_text(
            f"user root\nlistener {self.port} 127.0.0.1\npassword_file {passwords}\n"
            f"certfile {authority.certificate}\nkeyfile {authority.key}\nset_tcp_nodelay true\n"
            f"persistence true\npersistence_location {folder}/\nmax_queued_messages 0\n"
        )
        super().__init__([program, "-c", config], folder / "mosquitto.log", [self.port])

    def stop(self):
        self.process.terminate()
        self.process.wait()

    @property
    def section(self):
        """The part of the bridge's file that reaches it."""
        login = 'username = "plant"\npassword = "secret"'
        return f'[mqtt]\nport = {self.port}\nca_file = "{self.authority.pem}"\n{login}\n'

    @contextmanager
    def subscriber(self):
        """Yields the list of what `mosquitto_sub` hears, as (topic, payload, Unix time)."""
        login = ["-u", "plant", "-P", "secret", "--cafile", self.authority.pem, "-c", "-i", "test"]
        command = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(self.port), *login]
        command += ["-q", "1", "-t", "overtone/#", "-F", "%U %t %p"]
        heard = []

        def listen():
            for line in process.stdout:
                moment, topic, payload = line.rstrip().split(" ", 2)
                body = json.loads(payload) if payload.startswith("{") else payload
                heard.append((topic.removeprefix("overtone/"), body, float(moment)))

        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            listener = threading.Thread(target=listen)
            listener.start()
            try:
                eventually(lambda: "as test" in self.log.read_text())
                yield heard
            finally:
                process.kill()
                listener.join()


def mbpoll(port, *options, write=()):
    command = [need(shutil.which("mbpoll"), "mbpoll"), "-0", "-1", "-B", "-p", port, *options]
    return subprocess.run(
        list(map(str, [*command, "127.0.0.1", *write])), capture_output=True, text=True
    )


def registers(port, address, count=1, kind="3"):
    """Input registers or, with the kind "4", holding ones. "3:float" reads pairs."""
    shown = mbpoll(port, "-t", kind, "-r", address, "-c", count).stdout
    return [float(each) for each in re.findall(r"^\[\d+\]:\s+(\S+)", shown, re.MULTILINE)]
