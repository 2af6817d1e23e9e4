import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def enable_sigint_handler():
    """A shell starts background jobs with SIGINT ignored, so the interrupt tests would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_dir():
    """The directory of real air-quality files, which are not part of the repository."""
    directory = os.environ.get("FASTMETA_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("needs the real data files: set FASTMETA_DATA to their directory")
    return Path(directory)
