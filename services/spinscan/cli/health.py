"""The probes that containers run. They start often, so they import little."""

import http.client
import os
import time
from contextlib import closing
from pathlib import Path

_SILENT_FOR_S = 60


def status_of(address: str, path: str) -> tuple[int, str]:
    with closing(http.client.HTTPConnection(address, timeout=3)) as probe:
        probe.request("GET", path)
        reply = probe.getresponse()
        return reply.status, reply.read().decode()


def is_healthy(service: str) -> bool:
    try:
        if service == "gateway":
            return (
                status_of(f"127.0.0.1:{os.environ.get('SPINSCAN_PORT') or 8000}", "/readyz?workers=false")[0]
                == 200
            )
        return time.time() - Path(os.environ["SPINSCAN_HEARTBEAT_FILE"]).stat().st_mtime < _SILENT_FOR_S
    except (OSError, KeyError):
        return False
