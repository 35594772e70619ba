import os
from pathlib import Path

import pytest
from hypothesis import settings

# One kernel cache for this process and every server that it starts, so that kernels compile once.
os.environ.setdefault("SPINSCAN_CACHE_DIR", str(Path(__file__).parent.parent / ".kernel_cache"))
# A developer's own server must be neither used nor disturbed.
for name in ("SPINSCAN_URL", "SPINSCAN_REDIS_URL", "SPINSCAN_DATA_DIR", "SPINSCAN_PORT"):
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def test_data():
    """The folder of real scans and format samples."""
    folder = os.environ.get("SPINSCAN_TEST_DATA")
    if not folder:
        pytest.skip("SPINSCAN_TEST_DATA is not set")
    return Path(folder).resolve()
