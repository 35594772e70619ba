"""Mixed jobs, while workers, their children, the gateway and Redis are killed at random."""

import argparse
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from production.rig import own_server, until
from production.workload import mixed_calls, outcome
from spinscan.schemas.kinds import WORKER_KINDS

CLIENTS = 8
VICTIMS = {
    "worker": [f"worker {kind}" for kind in WORKER_KINDS],
    "child": [f"spinscan.{kind}.tasks" for kind in WORKER_KINDS],
    "gateway": ["cli gateway"],
    "redis": ["redis.sock"],
}


def kill_one(rig, rng, victim):
    with suppress(psutil.Error):
        if process := rig.find(rng.choice(VICTIMS[victim])):
            process.kill()
            return True
    return False


def run(rig, jobs, kills, seed=0):
    """How many jobs gave the undisturbed outcome, and the codes of the rest; and the kills by victim."""
    rng, calls = random.Random(seed), mixed_calls(rig)
    undisturbed = {name: outcome(call.run(rig)) for name, call in calls.items()}
    assert [name for name in calls if undisturbed[name][0] != "succeeded"] == ["bad file"]
    last_before = rig.get("/v1/jobs?limit=1").json()[0]["id"]
    victims = [list(VICTIMS)[number % len(VICTIMS)] for number in range(kills)]
    rng.shuffle(victims)
    accepted = []

    def see_through(name):
        accepted.append(job := calls[name].submit(rig))
        job = rig.finished(job)
        if outcome(job) == undisturbed[name]:
            return "as undisturbed"
        return job["error"]["code"] if job["error"] else "WRONG RESULT"

    with ThreadPoolExecutor(CLIENTS) as pool:
        verdicts = pool.map(see_through, rng.choices(list(calls), k=jobs))
        for number, victim in enumerate(victims, 1):
            until(lambda: len(accepted) >= jobs * number // (kills + 1), 600)  # noqa: B023
            time.sleep(rng.uniform(0, 0.05))
            until(lambda: kill_one(rig, rng, victim))  # noqa: B023
        verdicts = Counter(verdicts)

    listed = [job["id"] for job in rig.insist("GET", "/v1/jobs?limit=1000")]
    assert jobs >= 1000 or set(listed[: listed.index(last_before)]) == {job["id"] for job in accepted}
    return verdicts, Counter(victims)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with own_server(SPINSCAN_LOG_LEVEL="ERROR") as server:
        verdicts, killed = run(server, options.jobs, options.kills, options.seed)
    print(f"Jobs: {dict(verdicts)}\nKills: {dict(killed)}")
    stated = verdicts.keys() <= {"as undisturbed", "worker-crashed"}
    raise SystemExit(not (stated and verdicts["as undisturbed"] >= 0.99 * options.jobs))
