import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets."""
    if not os.environ.get("STOCHNET_DATA"):
        pytest.skip("STOCHNET_DATA is not set")
    return Path(os.environ["STOCHNET_DATA"]).resolve()
