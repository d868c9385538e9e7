"""One survey, whichever program aligned it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pyproj import CRS

from uavphen.errors import InputError, some_of
from uavphen.flight.cameras import Cameras
from uavphen.flight.georeference import Georeference
from uavphen.flight.markers import Marks
from uavphen.paths import best_matches, without_suffix


@dataclass(frozen=True)
class Flight:
    """All lists and arrays have one entry a frame, aligned or not."""

    path: Path
    folder: Path  # where its frames and DSM are looked for
    program: str
    labels: list[str]
    photos: list[str]  # each frame's path as the project recorded it, else its label
    cameras: Cameras
    georeference: Georeference
    usable: np.ndarray  # aligned, enabled, and of a sensor that organs are counted on
    disabled: frozenset[int] = frozenset()
    marks: Marks = field(default_factory=Marks.empty)
    chunk: str | None = None
    date: str | None = None
    has_scale: bool = True
    notes: tuple[str, ...] = ()
    outer_folder: Path | None = None  # a folder around `folder` that the user named, where frames may lie too

    def __post_init__(self) -> None:
        if not self.cameras.aligned.any():
            raise InputError(f"{self.path} has no aligned cameras. Align the photos in {self.program} and save again.")

    def __repr__(self) -> str:
        return f"<Flight {self.path.name}: {self.cameras.aligned.sum()} of {len(self.labels)} frames aligned>"

    @property
    def crs(self) -> CRS | None:
        return self.georeference.crs

    @property
    def enabled(self) -> np.ndarray:
        """The indices of the frames that are aligned and not disabled, of all sensors."""
        return np.setdiff1d(np.flatnonzero(self.cameras.aligned), list(self.disabled))

    @cached_property
    def names(self) -> list[str]:
        """A name of its own for each frame: the label, behind as many folders as tell it from its namesakes."""
        names = list(self.labels)
        folders = [photo.replace("\\", "/").split("/")[:-1] for photo in self.photos]
        for depth in range(1, 1 + max(map(len, folders))):
            taken = Counter(names)
            for index, label in enumerate(self.labels):
                if taken[names[index]] > 1:
                    names[index] = "/".join([*folders[index][-depth:], label.rpartition("/")[2]])
        taken = Counter(names)
        return [name if taken[name] == 1 else f"{name}#{index}" for index, name in enumerate(names)]

    def assuming(self, *candidates: CRS | None) -> "Flight":
        """If the project names no CRS, take the first projected one of `candidates`."""
        crs = next((crs for crs in candidates if crs is not None and crs.is_projected), None)
        if self.crs is not None or crs is None:
            return self
        unit = crs.axis_info[0].unit_conversion_factor / self.georeference.local_unit
        georeference = Georeference(crs, self.georeference.origin * unit)
        return replace(self, georeference=georeference, cameras=self.cameras.scaled(unit))

    def shifted(self, shift: Sequence[float], crs: CRS) -> "Flight":
        """Moved on the map by metres east and north in `crs`. Its world, and any surface in that, move with it."""
        old = self.georeference
        if not any(shift):
            return self
        step = np.append(old.plan_to_world(old.plan_to_map(np.zeros((1, 2)), crs) + shift, crs), 0)
        return replace(
            self, georeference=replace(old, origin=old.origin + (step if old.axes is None else step @ old.axes))
        )

    def frame_indices(self, names: Sequence[str]) -> np.ndarray:
        """The frames that `names` mean. A name may be a label, a file name or a path, in any letter case."""
        found = {name: index for index, name in enumerate(self.names)}
        others = [name for name in dict.fromkeys(names) if name not in found]
        by_name = best_matches([without_suffix(name) for name in others], [without_suffix(n) for n in self.names])
        for name, first, second in zip(others, by_name, best_matches(others, self.photos), strict=True):
            matches = first if len(first) == 1 else second or first
            if not matches:
                raise InputError(f"{self.path} has no frame named {name}. Its frames are {some_of(self.names, 3)}.")
            if len(matches) > 1:
                choices = some_of([self.names[index] for index in matches])
                raise InputError(f"{name} could be several frames of {self.path}. Write one of {choices}.")
            found[name] = matches[0]
        return np.array([found[name] for name in names], dtype=int)
