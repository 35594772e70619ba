"""The time of status replies to 50 clients, while every worker is busy."""

import asyncio
import re
import time

import numpy as np

from production.rig import own_server
from production.workload import hut_on_lawn, mixed_calls, post

CLIENTS = 50


async def poll(url, job, seconds, pause):
    """On a bare socket, since an HTTP library would cost more than the server does."""
    reader, writer = await asyncio.open_connection(url.host, url.port)
    request = f"GET /v1/jobs/{job['id']} HTTP/1.1\r\nHost: {url.host}\r\n\r\n".encode()
    times, deadline = [], time.monotonic() + seconds
    while (start := time.monotonic()) < deadline:
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        times.append(time.monotonic() - start)
        assert head.startswith(b"HTTP/1.1 200"), head
        await asyncio.sleep(pause)
    writer.close()
    return times


def run(rig, seconds, pauses, backlog):
    """For each pause between one client's polls, the time of every reply."""
    calls = mixed_calls(rig)
    calls["inspect"] = post("inspect", scene={"file": rig.upload("a.ply", hut_on_lawn(400_000))})
    kinds = [calls[name] for name in ("inspect", "recognize", "detect", "ct", "horizon")]
    for call in kinds:
        call.run(rig)
    # Frozen while the queues fill, so that each is full when the polling starts.
    workers = [process for process in rig.supervisor.children() if "worker" in process.cmdline()]
    for worker in workers:
        worker.suspend()
    try:
        jobs = [call.submit(rig) for _ in range(backlog) for call in kinds]
    finally:
        for worker in workers:
            worker.resume()

    async def all_clients(pause):
        polled = (jobs[-1 - number % len(jobs)] for number in range(CLIENTS))
        return np.concatenate(
            await asyncio.gather(*(poll(rig.base_url, job, seconds, pause) for job in polled))
        )

    times = {pause: asyncio.run(all_clients(pause)) for pause in pauses}
    still_busy = all(rig.job(job)["status"] == "queued" for job in jobs[-len(kinds) :])
    for job in reversed(jobs):
        rig.delete(f"/v1/jobs/{job['id']}")
    return times, still_busy


if __name__ == "__main__":
    with own_server() as server:
        replies, busy = run(server, 4, (0.1, 0), 400)
    for gap, seconds in replies.items():
        median, high = 1000 * np.percentile(seconds, [50, 99])
        print(
            f"Pauses of {gap} s, {len(seconds):,} replies: median {median:.1f} ms, 99th percentile {high:.1f}"
        )
    print("Every queue stayed full." if busy else "A queue ran empty.")
    raise SystemExit(not (busy and all(np.percentile(seconds, 99) < 0.05 for seconds in replies.values())))
