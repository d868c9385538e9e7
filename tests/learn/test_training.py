import json
import shutil

import cv2
import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import uavphen
from uavphen import InputError, OutputError
from uavphen.detect.boxes import Boxes
from uavphen.learn.conditions import conditions_of
from uavphen.learn.dataset import Dataset, Picture
from uavphen.learn.recipe import APPEARANCE, GEOMETRY, Recipe
from uavphen.learn.sampling import Sampler
from uavphen.sample.pictures import draw_flowers

torch = pytest.importorskip("torch")
QUICK = {"crop": 128, "batch": 4}


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    path, pixels = tmp_path_factory.mktemp("discs") / "a.png", np.zeros((300, 420, 3), np.uint8)
    centres = np.array([(x, y) for x in range(40, 400, 85) for y in range(35, 290, 75)])
    for centre in centres.tolist():
        cv2.circle(pixels, centre, 15, (255, 255, 255), -1)
    Image.fromarray(pixels).save(path)
    boxes = Boxes.around(centres + 0.5, np.full(centres.shape, 31), np.ones(len(centres)), np.zeros(len(centres)))
    return Dataset("discs", ["disc"], [Picture(path, "a", (420, 300), boxes, "train")])


@given(st.sets(st.sampled_from(sorted(set(GEOMETRY) - {"mosaic"}))), st.integers(0, 10**6))
def test_boxes_follow_their_organs_through_any_change_of_geometry(discs, names, number):
    pixels, boxes = Sampler([discs], Recipe(augmentations=tuple(names), crop=256))[number]
    _, _, shapes, centres = cv2.connectedComponentsWithStats((pixels[..., 0] > 135).astype(np.uint8))
    is_whole = ((shapes[:, :2] > 2) & (shapes[:, :2] + shapes[:, 2:4] < 254)).all(axis=1)
    for shape, centre in zip(shapes[is_whole], centres[is_whole] + 0.5, strict=True):
        own = np.linalg.norm(boxes.centres - centre, axis=1).argmin()
        assert boxes.centres[own] == pytest.approx(centre, abs=0.5 + 0.02 * shape[2])
        assert boxes.sizes[own] == pytest.approx(shape[2:4], abs=2 + 0.12 * shape[2])


@pytest.mark.parametrize("name", sorted(set(APPEARANCE) - {"occlusion"}))
def test_a_change_of_appearance_changes_pixels_and_no_box(flowers, name):
    data = uavphen.dataset(flowers)
    plain, changed = (Sampler([data], Recipe(augmentations=names, crop=160)) for names in ((), (name,)))
    pairs = [(plain[number], changed[number]) for number in range(40)]
    assert any((before[0] != after[0]).any() for before, after in pairs)
    assert all((before[1].corners == after[1].corners).all() for before, after in pairs)


def test_occlusion_keeps_whole_boxes_for_organs_that_still_show(discs):
    plain, changed = (Sampler([discs], Recipe(augmentations=names, crop=256)) for names in ((), ("occlusion",)))
    partly_hidden = 0
    for number in range(40):
        (before, all_boxes), (after, boxes) = plain[number], changed[number]
        assert set(map(tuple, boxes.corners)) <= set(map(tuple, all_boxes.corners))
        for left, top, right, bottom in boxes.corners.astype(int):
            is_same = (before == after).all(axis=2)[top:bottom, left:right]
            partly_hidden += 0 < is_same.mean() < 0.8
    assert partly_hidden > 10


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Stopped once on the way."""
    folder = tmp_path_factory.mktemp("trained")
    data = draw_flowers(folder / "flowers", count=15, side=192)
    options = {"epochs": 16, "organ_size": 0.03, **QUICK}

    def stop(stage, done, total):
        if stage == "Training" and done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        uavphen.train(data, folder / "potato", progress=stop, **options)
    with pytest.raises(OutputError, match="unfinished run"):
        uavphen.train(data, folder / "potato", **options | {"epochs": 17})
    shown = []
    found = uavphen.train(data, folder / "potato", progress=lambda *step: shown.append(step), **options)
    return found, [done for stage, done, _ in shown if stage == "Training"]


def test_a_stopped_run_goes_on_and_ends_with_a_model_that_counts(trained, tmp_path):
    found, steps = trained
    assert steps[1] > 450
    assert sorted(path.name for path in found.path.parent.iterdir()) == ["flowers", "potato.card.json", "potato.onnx"]
    assert found.card["figures"]["flowers"]["bias"] == pytest.approx(0, abs=0.04)
    unseen = uavphen.evaluate(draw_flowers(tmp_path, count=6, seed=5), model=found.path).summary
    assert unseen["confidence"] == found.card["confidence"]
    assert unseen["ap50"] > 0.8


def test_the_card_says_that_the_resolution_is_an_estimate_and_refuses_coarse_images(trained, run):
    found = trained[0]
    assert found.card["resolutions"][0]["resolution_mm"] == pytest.approx(30 / 23, rel=0.1)
    shown = run("models", found.path).stdout
    assert "an estimate" in shown
    assert "Phantom 4" in shown
    with pytest.raises(InputError, match="too coarse"):
        uavphen.detect_images(found.path.parent / "flowers", model=found.path, resolution=20)


def test_the_torch_runtime_gives_openvinos_boxes(trained, tmp_path):
    draw_flowers(tmp_path, count=1, side=1000)
    for scale in (None, 0.8):
        options = {"model": trained[0].path, "precision": "f32", "scale": scale}
        ours, torchs = (
            uavphen.detect_images(tmp_path, device=one, **options).popitem()[1] for one in ("cpu", "torch-cpu")
        )
        assert len(torchs) == pytest.approx(len(ours), abs=1)
        assert np.median(np.abs(ours.corners[:, None] - torchs.corners).max(axis=2).min(axis=1)) < 0.1


@pytest.mark.parametrize(
    ("architecture", "suffix"),
    [("yolov8-g", "onnx"), ("rtdetr-l", "onnx"), ("retinanet", "pth"), ("faster-rcnn-resnet50", "pth")],
)
def test_each_family_trains_and_detects(tmp_path, architecture, suffix):
    data = draw_flowers(tmp_path / "flowers", count=3, side=128)
    found = uavphen.train(data, tmp_path / "model", architecture=architecture, epochs=3, crop=128, batch=2)
    assert found.path.name == f"model.{suffix}"
    assert any("random" in note for note in found.notes)
    if suffix == "pth":  # after three steps, its scores may all lie under torchvision's own floor
        saved = torch.load(found.path, weights_only=True)
        head = (
            "head.classification_head.cls_logits"
            if architecture == "retinanet"
            else "roi_heads.box_predictor.cls_score"
        )
        saved["weights"][f"{head}.bias"][1::2] += 8
        torch.save(saved, found.path)
    boxes = uavphen.detect_images(data, model=found.path, confidence=0)["images/flowers1.jpg"]
    assert set(boxes.classes) == {0}
    if architecture == "yolov8-g":
        assert (found.card["recipe"]["parameters"], found.card["recipe"]["gflops"]) == pytest.approx(
            (8.2e6, 9.8), rel=0.05
        )


def test_the_lite_network_takes_the_agricultural_weights_and_hands_on_its_architecture(flowers, tmp_path):
    first = uavphen.train(flowers, tmp_path / "a", architecture="yolov10n-lite", epochs=24, **QUICK)
    assert (first.card["recipe"]["start"], first.card["recipe"]["gflops"]) == ("agricultural", 4.6)
    assert first.card["figures"]["flowers"]["ap50"] > 0.6
    assert Recipe.of(start=first.path).architecture == "yolov10n-lite"
    assert Recipe.of(start="wheat-ears").architecture == Recipe.of().architecture == "yolov10n"


def test_training_the_head_alone_leaves_the_features_as_they_were(trained, flowers, tmp_path):
    tuned = uavphen.train(flowers, tmp_path / "a", start=trained[0].path, head_only=True, epochs=1, **QUICK)
    before, after = (
        {tensor.name: tensor.raw_data for tensor in onnx.load(one.path).graph.initializer}
        for one in (trained[0], tuned)
    )
    changed = [name for name in before if "model." in name and before[name] != after[name]]
    assert changed
    assert all("model.23." in name for name in changed)


def test_wrong_requests_are_told_before_any_work(flowers, tmp_path):
    for options, words in (
        ({"crop": 100}, "multiple of 32"),
        ({"augmentations": "flip"}, "hflip"),
        ({"start": "x"}, "not a model"),
        ({"head_only": True, "start": "random"}, "needs a trained yolov10n"),
        ({"head_only": True, "architecture": "yolov8n"}, "needs a trained yolov8n"),
    ):
        with pytest.raises(InputError, match=words):
            uavphen.train(flowers, tmp_path / "a.onnx", **options)
    shutil.rmtree(flowers / "labels")
    with pytest.raises(InputError, match="no labelled organs"):
        uavphen.train(flowers, tmp_path / "a.onnx")


def test_the_labelling_cycle_keeps_corrections_and_doubles(trained, tmp_path):
    images, home = draw_flowers(tmp_path / "pool", count=14, side=160, seed=2) / "images", tmp_path / "work"
    first = uavphen.annotate(home, images=images, model=trained[0].path, class_name="bloom", tiles=4, epochs=2, **QUICK)
    files = [first.folder / f"{name}.json" for name in first.waiting]
    assert len(files) == 4
    assert {shape["label"] for file in files for shape in json.loads(file.read_bytes())["shapes"]} == {"bloom"}
    for file in files[:3]:
        content = json.loads(file.read_bytes())
        file.write_text(json.dumps(content | {"shapes": content["shapes"][1:]}))
    corrected = [file.read_bytes() for file in files]
    assert uavphen.annotate(home).waiting == [files[3].stem]

    moved = home.rename(tmp_path / "another day")
    second = uavphen.annotate(moved, accept=True)
    assert (len(second.waiting), second.model.name) == (8, "model-1.onnx")
    assert uavphen.models(second.model)[0]["classes"] == ["bloom"]
    assert not {name[5:] for name in first.waiting} & {name[5:] for name in second.waiting}
    assert [(moved / file.relative_to(home)).read_bytes() for file in files] == corrected
    assert uavphen.annotate(moved).waiting == second.waiting


def test_a_study_has_a_row_a_condition_and_repeats_no_run(flowers, tmp_path):
    options = {"only": "100,30", "seeds": 1, "folds": 2, "epochs": 3, **QUICK}
    found = uavphen.study("label-quality", flowers, tmp_path / "s", **options)
    table = pd.read_csv(tmp_path / "s" / "results.csv")
    assert (table["condition"].tolist(), table["runs"].tolist()) == (["100%", "30%"], [2, 2])
    assert table["ap50_sd"].notna().all()
    assert (tmp_path / "s" / "results.png").exists()
    stages = []
    again = uavphen.study(
        "label-quality", flowers, tmp_path / "s", progress=lambda stage, *_: stages.append(stage), **options
    )
    assert not any(stage.startswith("Run") for stage in stages)
    pd.testing.assert_frame_equal(again.results, found.results)
    with pytest.raises(OutputError, match="another study"):
        uavphen.study("augmentations", flowers, tmp_path / "s", epochs=1)


def test_the_conditions_of_each_study(flowers, tmp_path):
    data = uavphen.dataset(flowers, tmp_path / "split")
    thinned = [one.labels_of(data, 0) for one in conditions_of("label-quality", Recipe(), None, None)[0]]
    total = len(data.only("train").boxes)
    assert [len(one.only("train").boxes) for one in thinned] == [round(total * n / 10) for n in range(10, 2, -1)]
    assert {len(one.only("val").boxes) for one in thinned} == {len(data.only("val").boxes)}
    assert [len(one.recipe.augmentations) for one in conditions_of("augmentations", Recipe(), None, None)[0]] == [0] + [
        1
    ] * 11
    starts = conditions_of("pretraining", Recipe(epochs=8), None, "coco.pt")[0]
    assert [(one.recipe.start, one.recipe.epochs) for one in starts[3::4]] == [
        ("random", 8),
        ("coco.pt", 8),
        ("agricultural", 8),
    ]
