import sys

import mosec
import msgspec
from graph import PORT, probabilities


class Spectrum(msgspec.Struct):
    values: list[float]


class Starch(mosec.Worker):
    def deserialize(self, data):
        return msgspec.json.decode(data, type=Spectrum).values

    def forward(self, batch):
        return probabilities(batch).tolist()

    def serialize(self, data):
        return msgspec.json.encode({"probabilities": data})


if __name__ == "__main__":
    sys.argv += ["--address", "127.0.0.1", "--port", str(PORT), "--log-level", "warning"]
    server = mosec.Server()
    server.append_worker(Starch, max_batch_size=32, max_wait_time=1)
    server.run()
