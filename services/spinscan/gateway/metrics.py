"""The cluster's state, for Prometheus."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from spinscan.jobs.board import Board
from spinscan.jobs.tally import BUCKETS_S, read_tally
from spinscan.schemas.kinds import WORKER_KINDS

_COUNTERS = {
    "jobs": ("spinscan_jobs", "Jobs that have ended.", ["type", "status"]),
    "failures": ("spinscan_failures", "Jobs that have failed, by problem code.", ["type", "code"]),
    "crashes": ("spinscan_crashes", "Runs cut off by the death of a worker or its child.", ["queue"]),
}
_HISTOGRAMS = {
    "wait": ("spinscan_wait_seconds", "Time in a queue.", ["queue"]),
    "stage": (
        "spinscan_stage_seconds",
        "Time in each stage; `total` is from submit to end.",
        ["type", "stage"],
    ),
}


class Cluster:
    def __init__(self, board: Board) -> None:
        self._board = board

    def collect(self) -> Iterator[Metric]:
        yield from self._gauges()
        yield from self._history()

    def _gauges(self) -> Iterator[Metric]:
        board = self._board
        taken = [len(queue.intermediate_queue.get_job_ids()) for queue in board.queues.values()]
        waits = [job.seconds_waited() if job else 0 for job in map(board.next_in, WORKER_KINDS)]
        for name, meaning, figures in (
            ("spinscan_queue_depth", "Jobs and parts that wait.", board.depths(WORKER_KINDS)),
            ("spinscan_running", "Jobs and parts that a worker has taken.", taken),
            ("spinscan_next_wait_seconds", "How long the next in line has waited.", waits),
            ("spinscan_workers", "Connected workers.", board.worker_counts().values()),
        ):
            gauge = GaugeMetricFamily(name, meaning, labels=["queue"])
            for kind, figure in zip(WORKER_KINDS, figures, strict=True):
                gauge.add_metric([kind], figure)
            yield gauge

    def _history(self) -> Iterator[Metric]:
        counters = {
            key: CounterMetricFamily(name, text, labels=labels)
            for key, (name, text, labels) in _COUNTERS.items()
        }
        histograms = {
            key: HistogramMetricFamily(name, text, labels=labels)
            for key, (name, text, labels) in _HISTOGRAMS.items()
        }
        series: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
        for (key, *labels), figure in read_tally(self._board.redis):
            if key in counters:
                counters[key].add_metric(labels, figure)
            else:
                series[(key, *labels[:-1])][labels[-1]] = figure
        for (key, *labels), figures in series.items():
            counts = accumulate(figures.get(str(bucket), 0) for bucket in range(len(BUCKETS_S)))
            buckets = list(zip(map(floatToGoString, BUCKETS_S), counts, strict=True))
            histograms[key].add_metric(labels, buckets, figures["sum"])
        yield from (*counters.values(), *histograms.values())
