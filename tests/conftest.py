import os
import subprocess
import sys
from pathlib import Path

import pyproj
import pytest
from hypothesis import settings
from made_up import MadeUp

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_settings(tmp_path_factory):
    """Tests leave the user's model cache and Ultralytics settings alone, and stay offline."""
    folder = str(tmp_path_factory.mktemp("settings"))
    os.environ.update(UAVPHEN_CACHE=folder, YOLO_CONFIG_DIR=folder, YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0")
    pyproj.network.set_network_enabled(False)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real projects, images and simulator in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def projects(shared):
    return shared / "data" / "projects"


@pytest.fixture(scope="session")
def sample():
    return Path(__file__).parents[1] / "sample_projects" / "simulated-cotton"


@pytest.fixture
def made_up(tmp_path):
    return MadeUp(tmp_path / "flight")


@pytest.fixture(scope="session")
def run():
    """The command line, in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "uavphen", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, encoding="utf-8", timeout=300, **options)

    return run
