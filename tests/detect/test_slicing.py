import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

from uavphen.detect.boxes import Boxes
from uavphen.detect.detector import Detector, TileBoxes
from uavphen.detect.settings import MergeRule, ModelSettings, Slicing
from uavphen.detect.slicing import SlicedDetector, lay_out


class Blobs(Detector):
    """A perfect detector of bright squares, which like a real one boxes whatever part of them it sees."""

    def detect_tiles(self, tiles, confidence, run):
        return run(self.detect_tile, tiles)

    def detect_tile(self, pixels):
        found = ndimage.find_objects(ndimage.label(pixels[..., 0] > 200)[0])
        corners = np.array([(x.start, y.start, x.stop, y.stop) for y, x in found], float).reshape(-1, 4)
        return TileBoxes(Boxes(corners, np.full(len(corners), 0.9), np.zeros(len(corners), int)))


@pytest.fixture(scope="module")
def detector():
    return SlicedDetector("cotton-bolls", ModelSettings(), Slicing())


@pytest.fixture(scope="module")
def perfect():
    detector = SlicedDetector("cotton-bolls", ModelSettings(), Slicing())
    detector.model = Blobs()
    return detector


@given(st.integers(6, 150), st.integers(0, 200), st.sampled_from(MergeRule), st.sampled_from([0.1, 0.25]))
def test_an_object_on_a_seam_is_counted_once_whatever_its_size(perfect, side, shift, rule, overlap):
    image = np.zeros((700, 900, 3), np.uint8)
    starts = np.stack(np.meshgrid(*(np.arange(shift, end - side, side + 13) for end in (900, 700))), axis=-1).reshape(
        -1, 2
    )
    for x, y in starts:
        image[y : y + side, x : x + side] = 255
    perfect.slicing = Slicing(256, overlap, rule)
    found = perfect.detect(image)
    assert len(found) == len(starts)
    assert KDTree(found.centres).query(starts + side / 2)[0].max() <= side / 4


@given(st.integers(1, 6000), st.integers(1, 6000), st.integers(64, 1280), st.floats(0, 0.75))
def test_slices_cover_the_image_and_overlap(width, height, side, share):
    overlap = int(share * side)
    slices = lay_out(np.array([width, height]), side, overlap)
    for axis, extent in enumerate((width, height)):
        starts, stops = np.unique(slices[:, [axis, axis + 2]], axis=0).T
        assert (starts[0], stops[-1]) == (0, extent)
        assert (stops - starts <= side).all()
        assert (stops[:-1] - starts[1:] >= overlap).all()


def test_the_real_detector_finds_the_same_bolls_wherever_the_seams_fall(detector, sample):
    frame = cv2.imread(str(sample / "images" / "SIM_0025.JPG"), cv2.IMREAD_COLOR_RGB)
    inner, counts = np.array([30, 30, 1250, 930]), []
    for slicing in (Slicing(1280), Slicing(), Slicing(320, 0.2), Slicing(whole_frame=True), Slicing(scale=1.2)):
        detector.slicing = slicing
        counts.append(len(detector.detect(frame).centred_in(inner)))
    assert counts[0] > 80
    assert counts == pytest.approx([counts[0]] * 5, abs=1)
