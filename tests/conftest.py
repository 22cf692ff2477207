import os

import pytest
from helpers import example, settings, write_study
from hypothesis import settings as hypothesis_settings

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def only_fontconfigs_fonts():
    """CI shows Fontconfig just the README's fonts. matplotlib would also search the system's folders."""
    if "FONTCONFIG_FILE" in os.environ:
        from matplotlib import font_manager, get_data_path

        font_manager.X11FontDirectories.clear()
        visible = set(map(os.path.realpath, font_manager.findSystemFonts()))
        fonts = font_manager.fontManager.ttflist
        fonts[:] = [f for f in fonts if os.path.realpath(f.fname) in visible or f.fname.startswith(get_data_path())]


@pytest.fixture
def births():
    return example("birthwt")


@pytest.fixture
def study(tmp_path, births):
    """A small binary study on disk."""
    return write_study(tmp_path, births, settings("low", "low ~ age + lwt + race + smoke", 30, thresholds=[0.3]))
