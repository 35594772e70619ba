"""Memory, open files and disk over thousands of jobs, each search with an upload of its own."""

import argparse
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from redis import Redis

from production.rig import own_server, until
from production.workload import Call, mixed_calls
from spinscan.cli.display import print_table

SETTINGS = {
    "SPINSCAN_RESULT_RETENTION": "3",
    "SPINSCAN_UPLOAD_RETENTION": "3",
    "SPINSCAN_IDLE_MEMORY_BYTES": str(2**40),  # replacing a child would hide its leaks
}
SHARES = {
    "inspect": 8,
    "search": 5,
    "bad file": 2,
    "register": 1,
    "recognize": 1,
    "ct": 1,
    "detect": 1,
    "horizon": 1,
}


class Reading(NamedTuple):
    memory_mb: int
    open_files: int
    store_bytes: int
    redis_keys: int
    redis_log_mb: int


def _size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def read(rig):
    """Once retention has run its course."""
    needed = {model["file"] for library in rig.get("/v1/libraries").json() for model in library["models"]}
    until(lambda: not rig.get("/v1/jobs").json())
    until(lambda: {path.stem for path in rig.data_dir.glob("store/files/*")} == needed)
    with Redis.from_url(rig.find("cli gateway").environ()["SPINSCAN_REDIS_URL"]) as redis:
        until(lambda: not redis.exists("spinscan:jobs", "spinscan:deleting"))
        keys = len(redis.keys())
    return Reading(
        round(sum(process.memory_info().rss for process in rig.processes()) / 1e6),
        sum(process.num_fds() for process in rig.processes()),
        _size(rig.data_dir / "store"),
        keys,
        round(_size(rig.data_dir / "redis") / 1e6),
    )


def run(rig, rounds, jobs_in_round):
    """A reading after each round."""
    names, readings = list(Counter(SHARES).elements()), []
    for number in range(rounds):
        calls = mixed_calls(rig)

        def one(index, calls=calls, number=number):
            call = calls[name := names[index % len(names)]]
            if name == "search":
                unique = call.options["content"].replace(
                    b"end_header", b"comment %d %d\nend_header" % (number, index), 1
                )
                call = Call(call.method, call.path, {"content": unique})
            assert call.run(rig)["status"] == ("failed" if name == "bad file" else "succeeded")

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(one, range(jobs_in_round)))
        readings.append(read(rig))
    return readings


def is_flat(first, last):
    return (
        last.memory_mb < 1.05 * first.memory_mb
        and last.open_files <= first.open_files + 8  # connection pools grow to the most that was used at once
        and (last.store_bytes, last.redis_keys) <= (first.store_bytes, first.redis_keys)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=5000)
    each = parser.parse_args().jobs // 5
    with own_server(**SETTINGS | {"SPINSCAN_UPLOAD_RETENTION": "10"}) as server:
        rows = run(server, 5, each)
    print_table(("Jobs", *Reading._fields), [(each * number, *row) for number, row in enumerate(rows, 1)])
    raise SystemExit(not is_flat(rows[0], rows[-1]))
