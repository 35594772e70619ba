"""Schemathesis against a real server: no reply may be a 5xx or break the schema."""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from production.rig import own_server
from production.workload import mixed_calls

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def run(rig, examples, phases="examples,coverage,fuzzing,stateful"):
    """The finished process. It deletes what it finds, so give it a server that can spare everything."""
    command = [
        *(
            Path(sys.executable).with_name("schemathesis"),
            "--config-file",
            "fuzz.toml",
            "run",
            f"{rig.url}/openapi.json",
        ),
        *(
            "--checks",
            CHECKS,
            "--phases",
            phases,
            "--max-examples",
            str(examples),
            "--seed",
            "1",
            "--no-color",
        ),
    ]
    with TemporaryDirectory() as folder:
        # A generated `Prefer: wait` would hold each reply for as long as its job takes.
        (Path(folder) / "fuzz.toml").write_text('[parameters]\n"header.Prefer" = "wait=0.01"\n')
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=50)
    with own_server() as server:
        for call in mixed_calls(server).values():
            call.run(server)  # so that the lists hold a result of every type
        finished = run(server, parser.parse_args().examples)
    print(finished.stdout, finished.stderr)
    raise SystemExit(finished.returncode)
