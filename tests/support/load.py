"""Clients that keep measuring, and retry under the same Idempotency-Key until they are answered."""

import itertools
import threading
import time
from collections import Counter

import httpx

from tests.support.calibrations import body

LONGEST_SECONDS = 900


class Load:
    """`answered` maps each sample's name to its result's id. Leaving the block ends the retries."""

    def __init__(self, url, clients=6, headers=None):
        self.answered = {}
        self.versions = []
        self.outcomes = Counter()
        self._url = url
        self._headers = headers or {}
        self._names = itertools.count()
        self._stopping = False
        self._deadline = time.monotonic() + LONGEST_SECONDS
        self._threads = [
            threading.Thread(target=self._measure, daemon=True) for _ in range(clients)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, kind, *error):
        self._stopping = True
        self._deadline = time.monotonic() + (0 if kind else 60)
        for thread in self._threads:
            thread.join()

    def wait_for(self, count):
        """Until `count` more have been answered."""
        goal, deadline = len(self.answered) + count, time.monotonic() + 90
        while len(self.answered) < goal:
            assert time.monotonic() < deadline, self.outcomes
            time.sleep(0.005)

    def assert_stored_once(self, records):
        assert set(self.outcomes) <= {200, 502, 503, "no answer"}, self.outcomes
        assert len(self.answered) == next(self._names), "some samples were never answered"
        stored = sorted((record["sample_id"], record["id"]) for record in records)
        assert stored == sorted(self.answered.items())

    def _measure(self):
        spectrum = body()
        with httpx.Client(base_url=self._url, timeout=30, trust_env=False, verify=False) as client:
            while not self._stopping and time.monotonic() < self._deadline:
                name = str(next(self._names))
                while time.monotonic() < self._deadline and not self._ask(client, spectrum, name):
                    time.sleep(0.05)

    def _ask(self, client, spectrum, name):
        try:
            reply = client.post(
                "/api/v1/tasks/moisture/predict",
                json={**spectrum, "sample_id": name},
                headers={**self._headers, "Idempotency-Key": name},
            )
        except httpx.TransportError:
            self.outcomes["no answer"] += 1
            return False
        self.outcomes[reply.status_code] += 1
        if reply.status_code == 200:
            self.answered[name] = reply.json()["results"][0]["id"]
            self.versions.append(reply.json()["model"]["version"])
        return reply.status_code == 200
