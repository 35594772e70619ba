"""The jobs in Redis.

A job's record is the truth. RQ carries only a ticket with the job's id, which stays in its queue's
intermediate list while a worker holds it. Record, ticket and lease change in one transaction, so a
process that dies at any point leaves either the old state or the new. A job's parts are removed in the
transaction that ends its run.
"""

import hashlib
import time
from collections.abc import Callable, Sequence
from typing import Any, cast

from pydantic import JsonValue
from redis import OutOfMemoryError, Redis, RedisError
from redis.client import Pipeline
from rq import Queue
from rq.job import Job as Ticket
from rq.serializers import JSONSerializer

from spinscan.jobs.record import JobRecord, unknown_job
from spinscan.jobs.routes import QUEUES
from spinscan.jobs.tally import tally_change
from spinscan.schemas.jobs import TaskType
from spinscan.schemas.kinds import WORKER_KINDS, WorkerKind
from spinscan.schemas.settings import Settings

ENDED_CHANNEL = "spinscan:ended"
_INDEX = "spinscan:jobs"
WANTED_FILES = "spinscan:files"

Change = Callable[[JobRecord], None]


def record_key(job_id: str) -> str:
    return f"spinscan:job:{job_id}"


def _lease_key(job_id: str) -> str:
    return f"spinscan:lease:{job_id}"


def _bell_key(job_id: str) -> str:
    """A list that is not empty once one of the job's parts has ended."""
    return f"spinscan:bell:{job_id}"


def _idempotency_key(key: str) -> str:
    return f"spinscan:key:{hashlib.sha256(key.encode()).hexdigest()}"


def public_record(job_id: str, text: bytes | None) -> JobRecord:
    """The record from what `record_key` holds, unless it is a part's."""
    if text and not (record := JobRecord.model_validate_json(text)).parent:
        return record
    raise unknown_job(job_id)


def is_full(error: RedisError) -> bool:
    """Whether Redis refused to write for want of disk or memory."""
    return isinstance(error, OutOfMemoryError) or "MISCONF" in str(error)


class Board:
    def __init__(self, redis: Redis, settings: Settings) -> None:
        self.redis = redis
        self.lease_seconds = settings.lease_seconds
        self._kept_ms = round(settings.result_retention * 1000)
        self.queues = {
            kind: Queue(kind, connection=redis, serializer=JSONSerializer) for kind in WORKER_KINDS
        }

    def submit(self, record: JobRecord, key: str | None = None) -> JobRecord:
        """Queue a new job. If `key` has already queued one, returns that instead."""
        watched = [record_key(record.id), *([_idempotency_key(key)] if key else [])]

        def transact(pipe: Pipeline) -> Any:
            if pipe.exists(record_key(record.id)):  # a call is repeated if Redis goes away before it answers
                return record
            if key and (earlier := self.submitted(key)):
                return earlier
            pipe.multi()
            pipe.set(record_key(record.id), record.model_dump_json())
            if record.is_public:
                pipe.zadd(_INDEX, {record.id: record.created_at.timestamp()})
            if key:
                pipe.set(_idempotency_key(key), record.id, px=self._kept_ms)
            self._issue_ticket(pipe, record)
            return record

        return cast(JobRecord, self._transaction(transact, *watched))

    def submitted(self, key: str) -> JobRecord | None:
        job_id = cast(bytes | None, self.redis.get(_idempotency_key(key)))
        return next(iter(self._read([job_id.decode()] if job_id else [])), None)

    def depths(self, kinds: Sequence[WorkerKind]) -> list[int]:
        """How many jobs wait in each queue."""
        with self.redis.pipeline(transaction=False) as pipe:
            for kind in kinds:
                pipe.llen(self.queues[kind].key)
            return list(pipe.execute())

    def next_in(self, kind: WorkerKind) -> JobRecord | None:
        return next(iter(self._read(self.queues[kind].get_job_ids(0, 1))), None)

    def submit_part(self, job_id: str, run: str, task: TaskType, request: dict[str, JsonValue]) -> str:
        """Queue a part, if the job is still this run's. Returns the part's id."""
        part = JobRecord.new(task, request)
        part.parent = job_id

        def queue_it(pipe: Pipeline) -> None:
            pipe.set(record_key(part.id), part.model_dump_json())
            self._issue_ticket(pipe, part)

        def is_new(job: JobRecord) -> bool:  # a call is repeated if Redis goes away before it answers
            return job.run == run and part.id not in job.parts

        self._update(job_id, is_new, lambda job: job.parts.append(part.id), queue_it)
        return part.id

    def await_part(self, job_id: str, seconds: float) -> None:
        """Returns early if one of the job's parts has ended since the last call."""
        self.redis.blpop([_bell_key(job_id)], seconds)

    def parts(self, part_ids: Sequence[str]) -> list[JobRecord]:
        return self._read(part_ids)

    def forget_parts(self, job_id: str, run: str, part_ids: Sequence[str]) -> None:
        """For parts that have ended."""

        def strike(job: JobRecord) -> None:
            job.parts = [part for part in job.parts if part not in part_ids]

        self._update(
            job_id, lambda job: job.run == run, strike, lambda pipe: pipe.delete(*map(record_key, part_ids))
        )

    def get(self, job_id: str) -> JobRecord:
        return public_record(job_id, cast(bytes | None, self.redis.get(record_key(job_id))))

    def forget_expired(self) -> None:
        """Records expire by themselves, but their places in the list do not."""
        old = _texts(self.redis.zrangebyscore(_INDEX, "-inf", time.time() - self._kept_ms / 1000))
        if gone := [job_id for job_id in old if not self.redis.exists(record_key(job_id))]:
            self.redis.zrem(_INDEX, *gone)

    def newest(self, limit: int, offset: int) -> list[JobRecord]:
        return self._read(_texts(self.redis.zrevrange(_INDEX, offset, offset + limit - 1)))

    def unfinished(self) -> list[JobRecord]:
        with self.redis.pipeline() as pipe:
            for queue in self.queues.values():
                pipe.lrange(queue.key, 0, -1)
                pipe.lrange(queue.intermediate_queue_key, 0, -1)
            return self._read([job_id for ids in pipe.execute() for job_id in _texts(ids)])

    def cancel(self, job_id: str) -> JobRecord:
        """A job that has ended stays as it is."""
        canceled = self._update(
            job_id, lambda job: not (job.ended or job.parent), lambda job: job.end("canceled")
        )
        return canceled or self.get(job_id)

    def delete(self, job_id: str) -> None:
        self.cancel(job_id)
        self.redis.zrem(_INDEX, job_id)
        self.redis.delete(record_key(job_id))

    def claim(self, job_id: str, kind: WorkerKind, run: str) -> JobRecord | None:
        """Start a queued job as `run`; None if it was canceled or another worker has it."""

        def start(job: JobRecord) -> None:
            job.status, job.run = "running", run

        def is_free(job: JobRecord) -> bool:
            return (job.status == "queued" and job.queue == kind) or job.run == run

        return self._update(job_id, is_free, start)

    def advance(self, job_id: str, run: str, change: Change | None = None) -> JobRecord | None:
        """Apply `change` and renew the lease. None if the job is no longer this run's."""
        return self._update(job_id, lambda job: job.run == run, change)

    def unleased(self) -> list[JobRecord]:
        """The jobs that a worker took from a queue and is not vouching for."""
        taken = [
            job_id for queue in self.queues.values() for job_id in queue.intermediate_queue.get_job_ids()
        ]
        return self._read([job_id for job_id in taken if not self.redis.exists(_lease_key(job_id))])

    def recover(self, seen: JobRecord) -> None:
        """Take back a job that is unleased, and has not changed since it was `seen` so."""

        def is_lost(job: JobRecord) -> bool:
            return job == seen and not job.ended and not self.redis.exists(_lease_key(job.id))

        def take_back(job: JobRecord) -> None:
            if job.status == "running":
                job.crash("its worker stopped answering")

        self._update(seen.id, is_lost, take_back)

    def worker_counts(self) -> dict[str, int]:
        # A subscription ends with its connection, whereas RQ's registry outlives a killed worker.
        return {kind: len(_texts(self.redis.pubsub_channels(f"rq:pubsub:{kind}-*"))) for kind in WORKER_KINDS}

    def _read(self, job_ids: Sequence[str]) -> list[JobRecord]:
        texts = cast(list[bytes | None], self.redis.mget(map(record_key, job_ids))) if job_ids else []
        return [JobRecord.model_validate_json(text) for text in texts if text]

    def _update(
        self,
        job_id: str,
        applies: Callable[[JobRecord], bool],
        change: Change | None,
        also: Callable[[Pipeline], object] | None = None,
    ) -> JobRecord | None:
        def transact(pipe: Pipeline) -> Any:
            text = cast(bytes | None, pipe.get(record_key(job_id)))
            if not text or not applies(record := JobRecord.model_validate_json(text)):
                return None
            queue = self.queues[record.queue]
            pipe.multi()
            if change:
                before = record.model_copy()
                change(record)
                tally_change(pipe, before, record)
                if record.status != "running":
                    self._remove_parts(pipe, record)
                pipe.set(record_key(job_id), record.model_dump_json())
            if also:
                also(pipe)
            if record.status == "running":
                pipe.set(_lease_key(job_id), 1, px=round(self.lease_seconds * 1000))
                return record
            _withdraw_ticket(pipe, queue, job_id)
            if record.ended and record.parent:
                pipe.rpush(_bell_key(record.parent), job_id)
            elif record.ended:
                pipe.pexpire(record_key(job_id), self._kept_ms)
                if record.needs:
                    pipe.zadd(WANTED_FILES, dict.fromkeys(record.needs, time.time()))
                pipe.publish(ENDED_CHANNEL, job_id)
            else:
                self._issue_ticket(pipe, record, at_front=record.queue == queue.name)
            return record

        return cast(JobRecord | None, self._transaction(transact, record_key(job_id)))

    def _transaction(self, transact: Callable[[Pipeline], Any], *watched: str) -> Any:
        return self.redis.transaction(transact, *watched, value_from_callable=True)

    def _remove_parts(self, pipe: Pipeline, job: JobRecord) -> None:
        """A worker that is running one stops when it finds the record gone."""
        pipe.delete(_bell_key(job.id), *map(record_key, job.parts))
        for part in job.parts:
            _withdraw_ticket(pipe, self.queues[QUEUES["identify"][0]], part)
        job.parts = []

    def _issue_ticket(self, pipe: Pipeline, record: JobRecord, at_front: bool = False) -> None:
        self.queues[record.queue].enqueue_call(
            record.type, job_id=record.id, pipeline=pipe, at_front=at_front
        )


def _withdraw_ticket(pipe: Pipeline, queue: Queue, job_id: str) -> None:
    pipe.delete(_lease_key(job_id), Ticket.key_for(job_id))
    pipe.lrem(queue.key, 1, job_id)
    pipe.lrem(queue.intermediate_queue_key, 0, job_id)


def _texts(reply: Any) -> list[str]:
    return [item.decode() for item in reply]
