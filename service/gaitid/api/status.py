"""The body of `GET /status`."""

from pydantic import BaseModel, Field

from gaitid.metrics import Latency, Stage
from gaitid_model.bundle import Device


class Status(BaseModel):
    version: str
    device: Device = Field(description="Where the model runs.")
    index_device: Device = Field(description="Where FAISS searches.")
    model: str
    routes: dict[str, Latency] = Field(
        description="Of the successful requests to each route that runs the model on one upload."
    )
    stages: dict[Stage, Latency] = Field(description="Of each stage of requests, waiting included.")
