import json
import os
import re
import subprocess
import sys

import pandas as pd
import pytest

# Fails the process at the first attempt to resolve a name, connect, or start a program.
OFFLINE = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "os.fork"):
        print(event, arguments, file=sys.stderr)
        os._exit(99)
sys.addaudithook(watch)
from uavphen.cli.main import main
try:
    main()
finally:
    assert not {"torch", "ultralytics", "openvino_telemetry"} & set(sys.modules)
"""


def offline(home, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "CI"}  # telemetry hides from CI
    command = [sys.executable, "-c", OFFLINE, *map(str, arguments)]
    return subprocess.run(command, cwd=home, env=environment | {"HOME": str(home)}, capture_output=True, text=True)


def test_the_demo_counts_what_it_drew_without_torch_or_a_network(tmp_path):
    done = offline(tmp_path, "demo", "--seed", "3")
    assert done.returncode == 0, done.stderr
    counted, true = map(int, re.search(r"counted (\d+) bolls, true count (\d+)", done.stdout).groups())
    assert true == len(pd.read_csv(tmp_path / "demo" / "truth.csv"))
    assert counted == pytest.approx(true, rel=0.02)
    assert "exists already" in offline(tmp_path, "demo").stderr


def test_easyidp_is_imported_without_a_network_or_a_banner(projects, tmp_path):
    done = offline(tmp_path, "inspect", projects / "pix4d-with-plots", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["aligned"] == 168


def test_progress_and_errors_as_json_lines(made_up, run):
    arguments = (
        "count",
        made_up.folder,
        "--detections",
        made_up.boxes,
        "-o",
        made_up.folder / "a.gpkg",
        "--progress",
        "json",
    )
    *steps, last = map(json.loads, run(*arguments, "--boundary", made_up.field).stdout.splitlines())
    assert (last["event"], last["count"]) == ("done", len(made_up.truth))
    assert {"event": "progress", "stage": "Writing", "done": 1, "total": 1} in steps
    again = run(*arguments)
    assert (again.returncode, json.loads(again.stdout)["event"]) == (1, "error")


def test_to_frames_and_to_map_undo_each_other(made_up, run):
    def command(*arguments):
        done = run(*arguments, "--crs", "EPSG:32632", cwd=made_up.folder)
        assert done.returncode == 0, done.stderr

    (made_up.folder / "points.csv").write_text("ID;X;Y;Z\nA;500101,5;5400099,25;200\n")
    command("to-frames", "flight.psx", "points.csv", "-o", "pixels.csv")
    command("to-map", "flight.psx", "pixels.csv", "--dsm", "dsm.tif", "-o", "back.csv")
    back = pd.read_csv(made_up.folder / "back.csv")
    assert len(back) > 10
    assert back.round(3).drop_duplicates().to_numpy().tolist() == [["A", 500101.5, 5400099.25, 200]]


def test_inspect_tells_resolution_overlap_and_what_is_missing(made_up, run):
    told = run("inspect", made_up.project).stdout
    assert re.search(r"Resolution  3\.7\d mm", told)
    assert re.search(r"Overlap     7[789]% front, 7[34]% side", told)
    assert "54 frames were not found" in told


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "either --model"),
        (["--model", "cotton-bolls", "--cell", "nan"], "--cell is nan"),
        (["--model", "cotton-bolls", "--views", "0"], "--views is 0"),
        (["--model", "cotton-bolls", "--crs", "EPSG:3857"], "not in ground metres"),
        (["--model", "cotton-bolls", "--dsm", "README.md"], "Cannot read README.md"),
    ],
)
def test_bad_options_get_one_line(run, sample, tmp_path, options, message):
    failed = run("count", "flight.psx", "-o", tmp_path / "a.gpkg", *options, cwd=sample)
    assert failed.returncode == 1
    assert re.fullmatch(f"Error: .*{message}.*\n", failed.stderr)
    assert not list(tmp_path.iterdir())


def test_help_loads_no_heavy_library():
    code = "import sys, uavphen.cli.main; print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
