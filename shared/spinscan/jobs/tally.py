"""Counts of what jobs did. They are kept in Redis, so every gateway reports the whole cluster."""

import json
from bisect import bisect_left
from collections.abc import Iterator
from typing import cast

from redis import Redis
from redis.client import Pipeline

from spinscan.jobs.record import JobRecord

BUCKETS_S = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, float("inf"))
_KEY = "spinscan:tally"


def tally_change(pipe: Pipeline, before: JobRecord, after: JobRecord) -> None:
    def count(*labels: str) -> None:
        pipe.hincrby(_KEY, json.dumps(labels))

    def observe(seconds: float, *labels: str) -> None:
        count(*labels, str(bisect_left(BUCKETS_S, seconds)))
        pipe.hincrbyfloat(_KEY, json.dumps([*labels, "sum"]), seconds)

    if before.status == "queued" and after.status == "running":
        observe(before.seconds_waited(), "wait", after.queue)
    if after.crashes > before.crashes:
        count("crashes", after.queue)
    if after.ended and not after.parent:
        count("jobs", after.type, after.status)
        if after.error:
            count("failures", after.type, after.error.code)
        for stage, seconds in after.timings.items():
            observe(seconds, "stage", after.type, stage)


def read_tally(redis: Redis) -> Iterator[tuple[list[str], float]]:
    """What was counted and its labels, then the figure. A histogram's last label is a bucket or "sum"."""
    for labels, figure in sorted(cast(dict[bytes, bytes], redis.hgetall(_KEY)).items()):
        yield json.loads(labels), float(figure)
