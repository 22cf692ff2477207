import pytest
from helpers import example, settings, write_study
from hypothesis import settings as hypothesis_settings

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis_settings.load_profile("seeded")


@pytest.fixture
def births():
    return example("birthwt")


@pytest.fixture
def study(tmp_path, births):
    """A small binary study on disk."""
    return write_study(tmp_path, births, settings("low", "low ~ age + lwt + race + smoke", 30, thresholds=[0.3]))
