"""What a detection asks of a recognition worker, and gets back. No part of the public API."""

from pydantic import BaseModel, Field

from spinscan.schemas.catalog import ModelInfo
from spinscan.schemas.search import SearchResult


class IdentifyRequest(BaseModel):
    regions: str = Field(description="The batch's key in the store.")
    models: list[ModelInfo] = Field(description="As they were when the detection began.")
    min_confidence: float


class Identified(BaseModel):
    results: list[SearchResult] = Field(description="One for each region, in order.")
