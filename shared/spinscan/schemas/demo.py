"""Simulated files to try the server with."""

from pydantic import BaseModel, Field

from spinscan.schemas.requests import ModelSource, Scene


class DemoFiles(BaseModel):
    models: dict[str, ModelSource] = Field(description="By name: the body that registers each.")
    scene: Scene = Field(description="A depth image that shows some of them, for `recognize`.")
