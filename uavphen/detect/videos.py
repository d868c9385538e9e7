"""Video files, as RGB frames."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uavphen.errors import InputError, OutputError


class Video:
    def __init__(self, path: Path) -> None:
        self._capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        if not (path.is_file() and self._capture.isOpened()):
            raise InputError(f"{path} cannot be read as a video. Check the path, or save it as MP4.")
        self.rate, self.length = (
            self._capture.get(cv2.CAP_PROP_FPS) or 30.0,
            int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)),
        )

    def __iter__(self) -> Iterator[np.ndarray]:
        while (frame := self._capture.read()[1]) is not None:
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        self._capture.release()


class VideoWriter:
    """An MP4 file of the first frame's size."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path, self._rate = path, rate
        self._writer: Any = None

    def add(self, pixels: np.ndarray) -> None:
        if self._writer is None:
            self._path.parent.mkdir(exist_ok=True)
            self._writer = cv2.VideoWriter(
                str(self._path), cv2.VideoWriter.fourcc(*"mp4v"), self._rate, pixels.shape[1::-1]
            )
            if not self._writer.isOpened():
                raise OutputError(f"Cannot write the video {self._path.name}. Add --no-overlay.")
        self._writer.write(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer is not None:
            self._writer.release()
