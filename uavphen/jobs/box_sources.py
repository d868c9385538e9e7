"""Where a flight's boxes come from: a model on its frames, or files made elsewhere."""

from concurrent.futures import Future
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from uavphen.detect.box_files import open_box_files
from uavphen.detect.boxes import Boxes
from uavphen.detect.corners import texture_corners
from uavphen.errors import DamagedImageError, InputError, some_of
from uavphen.flight.flight import Flight
from uavphen.jobs.executors import on_cluster, on_threads
from uavphen.jobs.frames import check_frame_size
from uavphen.jobs.options import CountOptions
from uavphen.jobs.store import Seen, Store
from uavphen.paths import pair_up
from uavphen.progress import Progress
from uavphen.survey.looks import Looks
from uavphen.survey.probe import PointSource

if TYPE_CHECKING:
    from uavphen.detect.slicing import SlicedDetector


class BoxSource(Protocol):
    photos: list[Path | None]
    available: np.ndarray  # the frames that it has anything for
    lack: str  # what the others lack
    points: PointSource

    @property
    def provenance(self) -> dict[str, Any] | None: ...

    def look(self, looks: Looks, progress: Progress) -> tuple[dict[int, Seen], dict[int, str]]:
        """By frame: what each look found, and why any could not be taken."""

    def earlier_windows(self, looks: Looks, views: int) -> dict[int, np.ndarray]:
        """By frame, those of a finished count, if they cost nothing and `looks` would."""

    def finished(self, looks: Looks, views: int) -> None: ...

    def close(self) -> None: ...


class GivenBoxes:
    lack = "have no file of boxes"

    def __init__(self, flight: Flight, photos: list[Path | None], options: CountOptions, path: Path) -> None:
        self._flight, self._files = flight, open_box_files(path)
        self._confidence = options.model_settings.confidence or 0.0
        self._index = pair_up(flight.photos, self._files.names)
        if all(index is None for index in self._index):
            self._index = pair_up(flight.names, self._files.names)
        self.available = np.array([index is not None for index in self._index])
        if not (self.available & flight.usable).any():
            raise InputError(
                f"{path} has boxes for none of the frames of {flight.path}. "
                f"Name them after the frames: {some_of(flight.names, 3)}."
            )
        self.photos = photos
        self.points = PointSource(lambda frame: (self._boxes(frame).centres, 3.0), partners=4)
        self.provenance = None

    def look(self, looks: Looks, progress: Progress) -> tuple[dict[int, Seen], dict[int, str]]:
        seen = {}
        for frame, window in looks.by_frame.items():
            seen[frame] = Seen(self._boxes(frame).centred_in(window), np.nan, self._files.classes)
            progress("Reading boxes", len(seen), len(looks))
        return seen, {}

    def earlier_windows(self, looks: Looks, views: int) -> dict[int, np.ndarray]:
        return {}

    def finished(self, looks: Looks, views: int) -> None:
        pass

    def close(self) -> None:
        pass

    def _boxes(self, frame: int) -> Boxes:
        boxes = self._files.read(self._index[frame] or 0, self._flight.cameras.sizes[frame])
        return boxes[boxes.scores >= self._confidence]


class DetectedBoxes:
    lack = "were not found"

    def __init__(
        self,
        flight: Flight,
        photos: list[Path | None],
        options: CountOptions,
        detector: "Future[SlicedDetector]",
        result: Path,
    ) -> None:
        self._flight, self._options, self._detector, self._result = flight, options, detector, result
        self._store: Store | None = None
        self.photos = photos
        self.available = np.array([photo is not None for photo in self.photos])
        if not (self.available & flight.usable).any():
            raise InputError(
                f"None of the frames of {flight.path}, such as {flight.photos[0]}, is in "
                f"{options.images or flight.folder}. Give their folder with --images."
            )
        self.points = PointSource(self._corners, partners=1)

    @property
    def provenance(self) -> dict[str, Any]:
        return self._detector.result().provenance

    def look(self, looks: Looks, progress: Progress) -> tuple[dict[int, Seen], dict[int, str]]:
        windows, seen, damaged = looks.by_frame, {}, {}
        for frame in windows:
            try:
                self._checked(frame)
            except DamagedImageError as error:
                damaged[frame] = str(error)
        if damaged:
            return {}, damaged
        store = self._opened()
        seen = {frame: kept for frame, window in windows.items() if (kept := store.get(self._photo(frame), window))}
        if len(seen) == len(looks):
            return seen, {}
        progress("Detecting", len(seen), len(looks))
        detector = self._detector.result()
        tasks = {frame: (self._photo(frame), window) for frame, window in windows.items() if frame not in seen}
        jobs = on_cluster(detector, tasks, self._options) if self._options.scheduler else on_threads(detector, tasks)
        with closing(jobs):
            for frame, job in jobs:
                try:
                    seen[frame] = job.result()
                    store.put(*tasks[frame], seen[frame])
                except DamagedImageError as error:
                    damaged[frame] = str(error)
                progress("Detecting", len(seen) + len(damaged), len(looks))
        return seen, damaged

    def earlier_windows(self, looks: Looks, views: int) -> dict[int, np.ndarray]:
        def are_kept(windows: dict[int, np.ndarray]) -> bool:
            return all(
                frame in usable and self._opened().get(self._photo(frame), window) for frame, window in windows.items()
            )

        earlier, usable = self._opened().plan(views), set(np.flatnonzero(self.available & self._flight.usable).tolist())
        return earlier if earlier and are_kept(earlier) and not are_kept(looks.by_frame) else {}

    def finished(self, looks: Looks, views: int) -> None:
        self._opened().put_plan(views, looks.by_frame)

    def close(self) -> None:
        if self._store is not None:
            self._store.close()

    def _opened(self) -> Store:
        """Not before the detector is suited to the flight, since its settings are part of every key."""
        self._store = self._store or Store(self._result, self.provenance)
        return self._store

    def _photo(self, frame: int) -> Path:
        return self.photos[frame] or Path()

    def _checked(self, frame: int) -> Path:
        check_frame_size(self._photo(frame), self._flight.cameras.sizes[frame])
        return self._photo(frame)

    def _corners(self, frame: int) -> tuple[np.ndarray, float]:
        try:
            return texture_corners(self._checked(frame))
        except DamagedImageError:
            return np.empty((0, 2)), 1.0
