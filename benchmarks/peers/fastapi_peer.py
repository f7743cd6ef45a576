import uvicorn
from fastapi import FastAPI
from graph import PORT, probabilities
from pydantic import BaseModel

api = FastAPI()


class Spectrum(BaseModel):
    values: list[float]


class Answer(BaseModel):
    probabilities: list[float]


@api.post("/predict")
async def predict(spectrum: Spectrum) -> Answer:
    return Answer(probabilities=probabilities([spectrum.values])[0].tolist())


uvicorn.run(api, host="127.0.0.1", port=PORT, access_log=False)
