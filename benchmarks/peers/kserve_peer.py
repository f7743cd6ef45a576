import logging

import kserve
from graph import PORT, probabilities


class Starch(kserve.Model):
    async def predict(self, payload, headers=None, response_headers=None):
        return {"predictions": probabilities(payload["instances"]).tolist()}


model = Starch("starch")
model.ready = True
logging.disable(logging.INFO)
server = kserve.ModelServer(http_port=PORT, enable_grpc=False, enable_latency_logging=False)
server.start([model])
