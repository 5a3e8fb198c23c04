"""The peer for one-row requests: a forest behind FastAPI and ONNX Runtime, as one would write it by hand."""

import os

import numpy as np
import onnxruntime
from fastapi import FastAPI
from pydantic import BaseModel

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(os.environ["ONNX_MODEL"], options)
app = FastAPI()


class Request(BaseModel):
    rows: list[list[float]]


class Answer(BaseModel):
    predictions: list[int]
    probabilities: list[list[float]]


@app.post("/predict")
async def predict(request: Request) -> Answer:
    labels, probabilities = session.run(None, {"X": np.array(request.rows, np.float32)})
    return Answer(predictions=labels.tolist(), probabilities=probabilities.tolist())
