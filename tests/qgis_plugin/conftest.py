import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def plugin_zip(tmp_path_factory):
    build = Path(__file__).parents[2] / "qgis_plugin" / "build.py"
    done = subprocess.run(
        [sys.executable, build, tmp_path_factory.mktemp("dist")], check=True, capture_output=True, text=True
    )
    return Path(done.stdout.splitlines()[-1])


@pytest.fixture(scope="session")
def new_user(tmp_path_factory):
    """The environment of someone who has QGIS, and has never run it."""
    if not shutil.which("qgis"):
        pytest.skip("needs QGIS: run `make test`")
    home = tmp_path_factory.mktemp("user é")
    (home / "config").mkdir()
    (home / "config" / "user-dirs.dirs").write_text(f'XDG_DOCUMENTS_DIR="{home}"\n', encoding="utf-8")
    places = {"QGIS_CUSTOM_CONFIG_PATH": home, "XDG_DATA_HOME": home / "data", "XDG_CONFIG_HOME": home / "config"}
    yield (
        os.environ
        | {"QT_QPA_PLATFORM": "offscreen", "DISPLAY": "none"}
        | {name: str(place) for name, place in places.items()}
    )
    shutil.rmtree(home / "data", ignore_errors=True)  # the engine is large


@pytest.fixture(scope="session")
def visit(new_user, plugin_zip, sample, tmp_path_factory):
    """One visit to the real QGIS, as `in_qgis.py` tells it. Its screenshots stay in the folder that is returned."""
    folder, home = tmp_path_factory.mktemp("a-cotton-trial", numbered=False), Path(new_user["QGIS_CUSTOM_CONFIG_PATH"])
    shutil.copytree(sample, folder / "flight")
    settings = home / "profiles" / "default" / "QGIS" / "QGIS3.ini"
    settings.parent.mkdir(parents=True)
    # QGIS itself must not call home from a test.
    settings.write_text(
        "[app]\nplugin-manager\\automatically-check-for-updates=false\n[core]\nNewsFeed\\httpsfeedqgisorg\\disabled=true\n[plugin-manager]\nautomatically-check-for-updates=false\n"
    )
    script = Path(__file__).with_name("in_qgis.py")
    command = ["qgis", "--nologo", "--noversioncheck", "--profiles-path", home, "--code", script]
    environment = new_user | {"VISIT_ZIP": str(plugin_zip), "VISIT_FOLDER": str(folder)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=1500)
    assert (folder / "visit.json").exists(), done.stderr[-3000:]
    return folder
