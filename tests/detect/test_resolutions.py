import json
import shutil

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uavphen
from uavphen import InputError
from uavphen.detect.cards import SHIPPED, find_model, shipped_models
from uavphen.detect.images import read_image
from uavphen.detect.settings import ModelSettings, Slicing
from uavphen.detect.slicing import SlicedDetector
from uavphen.learn.trials import reducing, run_trials


def with_card(folder, **changes):
    """The cotton model under another card."""
    card = json.loads((SHIPPED / "cotton-bolls.card.json").read_bytes())
    (folder / "mine.card.json").write_text(json.dumps(card | changes))
    return shutil.copy(SHIPPED / "cotton-bolls.onnx", folder / "mine.onnx")


def rungs(*rows):
    return [dict(zip(("resolution_mm", "scale", "logit_shift"), row, strict=True)) for row in rows]


@pytest.mark.parametrize("name", shipped_models())
@given(st.floats(0, 1))
def test_a_shipped_model_sees_organs_at_a_size_that_it_knows(name, share):
    card = find_model(name).card
    finest, coarsest = card.ladder.finest_mm / 4, card.ladder.rungs[-1].resolution_mm
    resolution = finest * (coarsest / finest) ** share
    seen_px = (
        card.typical_box_px * card.ladder.rungs[0].resolution_mm / resolution * card.ladder.suit(name, resolution)[0]
    )
    assert card.box_px[0] <= seen_px <= card.box_px[1]


def test_a_count_rescales_frames_as_the_card_says(sample, tmp_path):
    model = with_card(tmp_path, resolutions=rungs((1.1, 0.7, 0), (2.2, 1.4, 0.2), (4.4, 2.8, 0.6)), finest_mm=1)
    result = uavphen.count(sample, tmp_path / "a.gpkg", model=model, boundary=sample / "field.geojson")
    used = result.census.provenance["model"]
    assert (used["scale"], used["logit_shift"]) == pytest.approx((1.4, 0.2), abs=0.07)
    assert uavphen.compare(result, sample / "truth.csv").summary["f1"] > 0.98


def test_a_flight_that_is_too_coarse_is_told_its_altitude(sample, tmp_path):
    model = with_card(tmp_path, resolutions=rungs((0.5, 1, 0), (1.1, 2, 0)), finest_mm=0.5)
    with pytest.raises(InputError, match=r"2\.[23] mm a pixel.*fly at 2\.2 m or lower"):
        uavphen.count(sample, tmp_path / "a.gpkg", model=model)
    assert not (tmp_path / "a.gpkg").exists()
    assert uavphen.count(sample, tmp_path / "a.gpkg", model=model, scale=1).count > 400


def test_strange_sizes_and_scores_get_a_note(sample, tmp_path):
    plain = uavphen.count(sample, tmp_path / "a.gpkg", model="cotton-bolls")
    model = with_card(tmp_path, box_px=[60, 90], median_score=[0.97, 0.99])
    added = set(uavphen.count(sample, tmp_path / "b.gpkg", model=model).notes) - set(plain.notes)
    assert sorted(note.split()[2] for note in added) == ["are", "median"]


def test_a_card_of_the_first_release_still_holds(sample, tmp_path):
    model = with_card(tmp_path)
    card = {"format": 1, "sha256": [find_model(model).sha256], "confidence": 0.4, "box_px": [20, 50], "recipe": "text"}
    (tmp_path / "mine.card.json").write_text(json.dumps(card))
    used = uavphen.count(sample, tmp_path / "a.gpkg", model=model).census.provenance["model"]
    assert (used["confidence"], used["scale"]) == (0.4, 1)


@pytest.mark.parametrize("factor", [1, 4, 0.3])
def test_detect_estimates_the_resolution_of_plain_images(shared, tmp_path, factor):
    pictures = uavphen.dataset(shared / "data/labels/wheat-ears/val").pictures[5::28]
    for picture in pictures:
        cv2.imwrite(str(tmp_path / f"{picture.name}.png"), reducing(factor)(read_image(picture.path))[..., ::-1])
    found = uavphen.detect_images(tmp_path, model="wheat-ears")
    assert bool(found.notes) == (factor != 1)
    assert sum(map(len, found.values())) == pytest.approx(sum(len(one.boxes) for one in pictures), rel=0.12)


@pytest.mark.parametrize(("factor", "within"), [(3, 0.03), (5, 0.05)])
def test_coarse_wheat_is_counted_without_bias(shared, factor, within):
    val = uavphen.dataset(shared / "data/labels/wheat-ears/val")
    val, own_mm = val.having(val.pictures[::2]), find_model("wheat-ears").card.ladder.rungs[0].resolution_mm
    detector = SlicedDetector("wheat-ears", ModelSettings(resolution=factor * own_mm), Slicing())
    counted = sum(len(one.found) for one in run_trials(detector, val, reducing(factor)))
    assert counted == pytest.approx(len(val.boxes), rel=within)


@pytest.mark.parametrize(("resolution", "overlap", "pixels"), [(3.12, None, 27), (None, None, 64), (3.12, 0.2, 128)])
def test_slices_overlap_by_an_organ_and_a_half_where_its_size_is_known(resolution, overlap, pixels):
    detector = SlicedDetector("cotton-bolls", ModelSettings(resolution=resolution), Slicing(overlap=overlap))
    assert detector.overlap_px == pixels
