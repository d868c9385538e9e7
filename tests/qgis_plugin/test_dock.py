"""What a new user saw on the visit to QGIS that `in_qgis.py` makes."""

import ast
import configparser
import json
import re
import sys
import zipfile

import numpy as np
import pytest

import uavphen


@pytest.fixture(scope="module")
def seen(visit):
    seen = json.loads((visit / "visit.json").read_text())
    assert "errors" not in seen, "\n".join(seen["errors"])
    return seen


def test_the_zip_meets_the_repositorys_rules(plugin_zip):
    assert plugin_zip.stat().st_size < 22_000_000
    with zipfile.ZipFile(plugin_zip) as archive:
        names, metadata = archive.namelist(), configparser.ConfigParser()
        metadata.read_string(archive.read("uavphen_qgis/metadata.txt").decode())
        sources = [ast.parse(archive.read(name), feature_version=(3, 9)) for name in names if name.endswith(".py")]
    assert {name.rpartition(".")[2] for name in names} == {"py", "svg", "txt", "whl", "uavphen_qgis/LICENSE"}
    required = {"name", "qgisminimumversion", "description", "about", "version", "author", "email", "repository"}
    assert required <= set(metadata["general"])
    nodes = [node for source in sources for node in ast.walk(source)]
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"qgis"}


def test_one_button_sets_up_the_engine_and_a_failure_gives_its_cause(seen):
    assert not seen["usable_before_setup"]
    cause, diagnostics = seen["failed_setup"]
    assert "lacks a wheel" in cause
    assert re.search(r"QGIS \d.*--no-index.*No matching distribution", diagnostics, re.DOTALL)
    assert seen["setup"] == "The engine is ready."
    assert seen["after_qgis_upgrade"] == "BROKEN"


def test_children_get_qgiss_proxy_but_not_its_libraries(seen):
    assert seen["child_environment"] == {"PATH": "p", "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "PROJ_NETWORK": "OFF"}
    assert seen["proxy"] == {"PIP_PROXY": "http://me:p%40ss@127.0.0.1:3128"}


def test_the_flight_is_described_and_previewed(seen):
    summary, dsm, outlines = seen["flight"]
    assert "42 frames aligned by Metashape. 2.3 mm a pixel" in summary
    assert (dsm, outlines) == ("Found: dsm.tif", 1)
    at_default, at_high = (int(caption.split()[0]) for caption in seen["preview"])
    assert at_default > 20 > at_high
    assert not seen["plots_chosen_unasked"]


def test_errors_reach_the_message_bar(seen):
    assert seen["no_project"] == ["Choose a project first."]
    assert re.match(r"Cannot read .*truth\.csv.*GeoTIFF", seen["bad_dsm"][0])


def test_cancel_leaves_no_process_and_only_the_work_to_resume_from(seen):
    assert seen["cancelled"] == [[], ["flight_counts.work.sqlite"]]


def test_a_count_runs_in_the_background_and_loads_as_a_styled_group(seen):
    assert seen["ticks_while_counting"] > 10
    assert seen["group"] == {
        "Organs": "categorizedSymbol",
        "Frames": "singleSymbol",
        "Plots": "graduatedSymbol",
        "Cells": "graduatedSymbol",
        "Density": "singlebandpseudocolor",
    }
    organs, in_cells, in_plots = seen["counts"][0]
    assert organs == in_cells
    assert in_plots == pytest.approx(461, abs=4)


def test_counts_follow_a_deletion_an_addition_an_undo_and_a_recount(seen, visit):
    counts = np.array(seen["counts"])
    assert (counts - counts[0]).tolist() == [[change] * 3 for change in (0, -1, 0, -1, -1)]
    assert seen["views"][0] == seen["views"][1] >= 4
    assert seen["added_m_from_the_deleted"] < 0.02
    assert seen["layers_after_recount"] == [
        "Cells",
        "Density",
        "Drawn field",
        "Flight outline",
        "Frames",
        "Organs",
        "Plots",
        "Trial",
    ]
    assert uavphen.open_result(visit / "flight" / "flight_counts.gpkg").count == counts[-1][0]
    assert len(list((visit / "flight" / "flight_counts_labels" / "labels").iterdir())) == 1


def test_the_guided_check_gives_the_bias(seen):
    assert abs(float(re.search(r"on 20 patches, the detector's bias is (\S+)% \(95% interval", seen["verdict"])[1])) < 8


def test_the_first_boxes_for_a_new_crop(seen, visit):
    (labels,) = (visit / "first" / "labels").iterdir()
    assert np.loadtxt(labels) == pytest.approx([0, 0.15, 0.3, 0.1, 0.2], abs=0.005)
    assert "flower" in (visit / "first" / "data.yaml").read_text()


def test_the_toolbox_takes_a_scratch_layer_and_never_replaces_an_open_file(seen):
    count, layers = seen["toolbox"]
    assert count == pytest.approx(seen["counts"][0][0], abs=4)
    assert layers == [["organs", "categorizedSymbol"], ["cells", "graduatedSymbol"]]
    assert "is open in QGIS" in seen["toolbox_on_an_open_file"]


def test_the_sample_opens(seen):
    (message,), counts = seen["sample"]
    assert message.startswith(f"Simulated flight: counted {counts[0]} bolls")
