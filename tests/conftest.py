import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from inoculum.core import notes

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("INOCULUM_DATA", default))
    if not folder.is_dir():
        pytest.skip("the real data is not here; set INOCULUM_DATA to its folder")
    return folder


@pytest.fixture(scope="session", autouse=True)
def one_core_each():
    """Tests already run a process on each core."""
    with threadpool_limits(1), pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        yield


@pytest.fixture(scope="session", autouse=True)
def options_as_flags():
    """Messages are checked as the command line words them."""
    notes.spelling.set(notes.as_flag)
