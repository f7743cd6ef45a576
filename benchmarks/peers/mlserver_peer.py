import asyncio

import uvloop
from graph import PORT, probabilities
from mlserver import MLModel, MLServer, ModelSettings, Settings
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse


class Starch(MLModel):
    async def predict(self, payload):
        answer = probabilities(NumpyCodec.decode_input(payload.inputs[0]))
        outputs = [NumpyCodec.encode_output("starch", answer)]
        return InferenceResponse(model_name=self.name, outputs=outputs)


async def main():
    settings = Settings(host="127.0.0.1", http_port=PORT, parallel_workers=0, debug=False)
    await MLServer(settings).start([ModelSettings(name="starch", implementation=Starch)])


uvloop.install()
asyncio.run(main())
