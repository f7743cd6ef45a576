"""A webhook receiver of the test's own, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        status, headers = self.server.answer(json.loads(content))
        self.server.heard.append((status, dict(self.headers), content))
        self.send_response(status)
        for name, value in {"Location": "/elsewhere", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Receiver(ThreadingHTTPServer):
    """`heard` lists each message's status, headers and body."""

    request_queue_size = 64

    def __init__(self, tls):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.status, self.heard = 204, []
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}/hook/token"

    def answer(self, event):
        return self.status, {}

    def received(self, kind):
        events = [json.loads(content) for status, _, content in self.heard if status < 300]
        return [event["data"] for event in events if event["type"] == kind]


@contextmanager
def receiving(tls=None):
    with Receiver(tls) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
