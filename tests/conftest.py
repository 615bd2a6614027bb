from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real excerpts, which keep their own licences and so lie outside the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the data excerpts are not beside this checkout")
    return SHARED_DATA
