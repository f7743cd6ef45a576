"""Calls a server with a real client, in that client's own environment.

Usage: python infer.py triton|kserve URL < spectra.json. Prints what came back, as JSON.
"""

import asyncio
import json
import sys

import numpy as np


def listed(array):
    return [x.decode() if isinstance(x, bytes) else x for x in array.tolist()]


def triton(url, spectra):
    from tritonclient import http
    from tritonclient.utils import InferenceServerException

    client = http.InferenceServerClient(url.removeprefix("http://"))

    def infer(values, binary):
        tensor = http.InferInput("spectra", list(values.shape), "FP32")
        tensor.set_data_from_numpy(values, binary_data=binary)
        names = ("moisture", "status", "record_id")
        wanted = (
            None if binary else [http.InferRequestedOutput(n, binary_data=False) for n in names]
        )
        result = client.infer("moisture", [tensor], outputs=wanted, parameters={"lot": "triton"})
        return {name: listed(result.as_numpy(name)) for name in names}

    try:
        infer(spectra[:, :5], True)
        error = None
    except InferenceServerException as refusal:
        error = refusal.message()
    return {
        "healthy": [client.is_server_live(), client.is_server_ready()],
        "ready": client.is_model_ready("moisture"),
        "answers": [infer(spectra, binary) for binary in (True, False)],
        "error": error,
    }


async def kserve(url, spectra):
    from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

    client = InferenceRESTClient(RESTConfig(protocol="v2"))

    async def infer(values, binary):
        tensor = InferInput("spectra", list(values.shape), "FP32")
        tensor.set_data_from_numpy(values, binary_data=binary)
        request = InferRequest("moisture", [tensor], parameters={"binary_data_output": binary})
        response = await client.infer(url, request, model_name="moisture")
        return {output.name: listed(output.as_numpy()) for output in response.outputs}

    try:
        await infer(spectra[:, :5], True)
        error = None
    except Exception as refusal:
        error = str(refusal)
    return {
        "healthy": [await client.is_server_live(url), await client.is_server_ready(url)],
        "ready": await client.is_model_ready(url, "moisture"),
        "answers": [await infer(spectra, binary) for binary in (True, False)],
        "error": error,
    }


if __name__ == "__main__":
    name, url = sys.argv[1:]
    spectra = np.array(json.load(sys.stdin), np.float32)
    print(
        json.dumps(triton(url, spectra) if name == "triton" else asyncio.run(kserve(url, spectra)))
    )
