"""Projects as Metashape really leaves them."""

import copy
import random
import zipfile
from xml.etree import ElementTree as xml

import numpy as np
import pandas as pd
import pytest
from made_up import FOCAL, HEIGHT, MIDDLE, UTM, WIDTH, text
from pyproj import CRS, Transformer
from scipy.spatial.transform import Rotation

import uavphen
from uavphen import InputError
from uavphen.flight import metashape_files


def cameras(flight):
    return flight.chunk.findall("cameras//camera")


def add(parent, markup):
    parent.append(xml.fromstring(markup))


def ids_with_gaps(flight):
    for camera, photo in zip(cameras(flight), flight.frame.iter("camera"), strict=True):
        camera.set("id", str(1000 - 7 * int(camera.get("id"))))
        photo.set("camera_id", camera.get("id"))


def unaligned_and_disabled(flight):
    cameras(flight)[20].remove(cameras(flight)[20].find("transform"))
    cameras(flight)[22].set("enabled", "false")
    cameras(flight)[22].find("transform").text = cameras(flight)[30].findtext("transform")  # would misplace organs


def uncalibrated_sensor(flight):
    add(flight.chunk.find("sensors"), '<sensor id="5" type="frame"><resolution width="9" height="9"/></sensor>')
    cameras(flight)[21].set("sensor_id", "5")


def initial_calibration_first(flight):
    initial = (
        '<calibration type="frame" class="initial"><resolution width="2000" height="1500"/><f>999</f></calibration>'
    )
    flight.chunk.find("sensors/sensor").insert(0, xml.fromstring(initial))


def from_2016(flight):
    calibration = flight.chunk.find(".//calibration")
    calibration.remove(calibration.find("f"))
    for tag, value in {"fx": FOCAL, "fy": FOCAL, "cx": WIDTH / 2, "cy": HEIGHT / 2, "skew": 0}.items():
        add(calibration, f"<{tag}>{value}</{tag}>")


def several_components(flight):
    """The second has its own frame of reference, and the third was never referenced."""
    main = flight.chunk.find("transform")
    other = copy.deepcopy(main)
    other.find("translation").text = text(flight.origin + flight.axes @ [6, 0, 0])
    flight.chunk.remove(main)
    add(
        flight.chunk, '<components active_id="0"><component id="0"/><component id="1"/><component id="2"/></components>'
    )
    flight.chunk.find("components")[0].append(main)
    flight.chunk.find("components")[1].append(other)
    for n, camera in enumerate(cameras(flight)):
        component = 2 if n == 22 else n % 2
        camera.set("component_id", str(component))
        pose = np.array(camera.findtext("transform").split(), float)
        pose[3] -= 3 * component
        camera.find("transform").text = text(pose)


def multispectral_beside_colour(flight):
    band = copy.deepcopy(flight.chunk.find("sensors/sensor"))
    band.set("id", "1")
    band.find("calibration/f").text = "900"
    add(band, '<bands><band label="NIR"/></bands>')
    flight.chunk.find("sensors").insert(0, band)
    for camera in cameras(flight):
        twin = copy.deepcopy(camera)
        twin.attrib |= {"id": f"9{camera.get('id')}9", "sensor_id": "1", "label": camera.get("label") + "_MS_NIR"}
        flight.chunk.find("cameras").insert(0, twin)
        (flight.boxes / f"{twin.get('label')}.txt").write_text("0 0.5 0.5 0.01 0.01 0.9")


def projected_crs(flight):
    flight.chunk.find("reference").text = UTM.to_wkt("WKT1_GDAL")


@pytest.mark.parametrize(
    "change",
    [
        ids_with_gaps,
        unaligned_and_disabled,
        uncalibrated_sensor,
        initial_calibration_first,
        from_2016,
        several_components,
        multispectral_beside_colour,
        projected_crs,
    ],
)
def test_counts_as_the_clean_project_does(made_up, change):
    change(made_up)
    made_up.save_project()
    made_up.assert_exact(made_up.count(views=4))


def test_groups_in_which_names_repeat_in_a_project_and_in_its_export(made_up):
    holder, groups = made_up.chunk.find("cameras"), [xml.Element("group", label=name) for name in ("100", "101")]
    for n, (camera, photo) in enumerate(zip(cameras(made_up), made_up.frame.iter("photo"), strict=True)):
        group, label = groups[n % 2], f"DJI_{n // 2:04d}"
        holder.remove(camera)
        group.append(camera)
        (made_up.boxes / group.get("label")).mkdir(exist_ok=True)
        (made_up.boxes / f"{camera.get('label')}.txt").rename(made_up.boxes / group.get("label") / f"{label}.txt")
        camera.set("label", label)
        photo.set("path", f"D:\\flights\\{group.get('label')}\\{label}.JPG")
    holder.extend(groups)
    export = made_up.folder / "cameras.xml"
    project = made_up.save_project()
    made_up.chunk.remove(made_up.chunk.find("frames"))
    export.write_bytes(b"<document>" + xml.tostring(made_up.chunk) + b"</document>")
    for source in (project, export):
        result = made_up.count(source)
        made_up.assert_exact(result)
        assert result.organs.frame.str.fullmatch(r"10[01]/DJI_\d{4}").all()
    with pytest.raises(InputError, match="100/DJI_0003, 101/DJI_0003"):
        uavphen.to_map(project, pd.DataFrame({"frame": ["dji_0003.jpg"], "u": [1], "v": [1]}))


def test_a_rigs_slave_is_turned_against_its_master(made_up):
    turn = Rotation.from_rotvec([0.01, -0.02, 0.03]).as_matrix()
    slave = copy.deepcopy(made_up.chunk.find("sensors/sensor"))
    slave.attrib |= {"id": "1", "master_id": "0"}
    add(slave, f"<rotation>{text(turn)}</rotation>")
    made_up.chunk.find("sensors").append(slave)
    add(made_up.chunk.find("cameras"), '<camera id="500" sensor_id="1" master_id="22" label="slave"/>')
    add(made_up.chunk.find("cameras"), '<camera id="501" sensor_id="1" master_id="23" label="off" enabled="false"/>')
    seen = uavphen.to_frames(made_up.save_project(), pd.DataFrame([MIDDLE], columns=list("xyz")), crs=UTM).set_index(
        "frame"
    )
    direction = turn.T @ [*(made_up.pixels(22, MIDDLE)[0] - [WIDTH / 2, HEIGHT / 2]), FOCAL]
    expected = direction[:2] / direction[2] * FOCAL + [WIDTH / 2, HEIGHT / 2]
    assert seen.loc["slave", ["u", "v"]].tolist() == pytest.approx(expected, abs=0.01)
    assert "off" not in seen.index


def test_takes_the_only_usable_chunk_or_lists_them(made_up):
    other = copy.deepcopy(made_up.chunk)
    other.attrib |= {"label": "Old", "enabled": "false"}
    assert uavphen.open_flight(made_up.save_project(other)).chunk == "Chunk 1"
    other.set("enabled", "true")
    with pytest.raises(InputError, match=r'--chunk: "Chunk 1".*"Old"'):
        uavphen.open_flight(made_up.save_project(other))
    assert uavphen.open_flight(made_up.project, chunk="Old").chunk == "Old"


def test_geoid_heights_need_no_grid(made_up):
    made_up.chunk.find("reference").text = CRS("EPSG:32632+5773").to_wkt("WKT1_GDAL")
    for camera, (x, y, z) in zip(cameras(made_up), made_up.centres, strict=True):
        add(camera, f'<reference x="{x}" y="{y}" z="{z - 48}" enabled="true"/>')
    made_up.save_project()
    result = made_up.count(dsm=made_up.write_dsm(lift=-48), views=4)
    made_up.assert_exact(result)
    assert result.organs.geometry.z.median() == pytest.approx(MIDDLE[2] - 48 + 0.1, abs=0.01)
    assert not result.notes


def test_a_crs_in_feet(made_up):
    feet = CRS("+proj=tmerc +lon_0=9.2 +lat_0=48 +datum=WGS84 +units=us-ft")
    made_up.chunk.find("reference").text = feet.to_wkt("WKT1_GDAL")
    made_up.save_project()
    result = made_up.count(dsm=made_up.write_dsm(feet, unit=1200 / 3937))
    made_up.assert_exact(result)
    assert (result.organs.crs, result.notes) == (UTM, [])
    point = [*Transformer.from_crs(UTM, feet, always_xy=True).transform(*MIDDLE[:2]), MIDDLE[2] * 3937 / 1200]
    seen = uavphen.to_frames(made_up.project, pd.DataFrame([point], columns=list("xyz"))).set_index("frame")
    assert seen.loc["DJI_0023", ["u", "v"]].tolist() == pytest.approx(made_up.pixels(22, MIDDLE)[0], abs=0.01)


def test_local_coordinates(made_up):
    made_up.chunk.find(
        "reference"
    ).text = 'LOCAL_CS["Local Coordinates (m)",LOCAL_DATUM["Local Datum",0],UNIT["metre",1]]'
    made_up.chunk.find("transform/rotation").text = text(np.eye(3))
    made_up.chunk.find("transform/translation").text = "10 20 0"
    result = made_up.count(made_up.save_project(), altitude=6.3, boundary=None)
    found = result.organs.get_coordinates().to_numpy() - [10, 20]
    assert (np.abs(found).max(axis=1) < 4).sum() == len(made_up.truth)
    assert result.organs.crs.is_engineering
    assert uavphen.density(result.path, cell=2).cells["count"].sum() == result.count


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: [c.remove(c.find("transform")) for c in cameras(f)], "no aligned cameras"),
        (lambda f: [c.set("enabled", "false") for c in cameras(f)], "disabled"),
        (lambda f: f.chunk.find(".//calibration").set("type", "fisheye"), "fisheye"),
        (lambda f: f.chunk.remove(f.chunk.find("transform")), "no scale"),
    ],
)
def test_refusals_name_the_file_and_the_cause(made_up, change, message):
    change(made_up)
    with pytest.raises(InputError, match=rf"flight\.psx.*{message}"):
        made_up.count(made_up.save_project())


def test_xml_past_the_limit_and_entity_bombs_are_refused(made_up, monkeypatch):
    bomb = made_up.folder / "bomb.xml"
    bomb.write_text('<!DOCTYPE d [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><document>&b;</document>')
    with pytest.raises(InputError, match="EntitiesForbidden"):
        uavphen.open_flight(bomb)
    monkeypatch.setattr(metashape_files, "MAX_XML_BYTES", 2000)
    with pytest.raises(InputError, match=r"chunk\.zip holds more XML than the limit"):
        uavphen.open_flight(made_up.project)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_damaged_project_gives_our_error_and_never_a_traceback(made_up):
    chunk, rng, refused = made_up.folder / "flight.files" / "0" / "chunk.zip", random.Random(0), 0
    whole_zip = chunk.read_bytes()
    for trial in range(250):
        if trial % 5 == 0:
            at = rng.randrange(len(whole_zip))
            chunk.write_bytes(whole_zip[:at] + rng.randbytes(2) + whole_zip[at + rng.choice([2, 10**6]) :])
        else:
            document = copy.deepcopy(made_up.chunk)
            elements = list(document.iter())
            element = rng.choice(elements[:12] + elements[-8:])
            junk = rng.choice(["", "nan", "-1", "0", "x", "1 2", "1e999", "0 " * 9, "0 " * 16])
            if element.attrib and trial % 2:
                element.set(rng.choice(list(element.attrib)), junk)
            elif trial % 3:
                element.text = junk
            else:
                element.clear()
            with zipfile.ZipFile(chunk, "w") as archive:
                archive.writestr("doc.xml", xml.tostring(document))
        try:
            uavphen.inspect(made_up.project)
        except InputError:
            refused += 1
    assert refused > 60
