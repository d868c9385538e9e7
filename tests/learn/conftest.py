import pytest

from uavphen.sample.pictures import draw_flowers


@pytest.fixture
def flowers(tmp_path):
    return draw_flowers(tmp_path / "flowers", count=10, side=160)
