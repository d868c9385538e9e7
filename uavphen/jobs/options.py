"""What a count can be asked. This module is light, so that the command line can read its defaults."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from uavphen.detect.settings import ModelSettings, Slicing, require_between
from uavphen.errors import InputError, refuse_unknown
from uavphen.paths import split_layer

MAX_VIEWS = 12


@dataclass(frozen=True)
class CountOptions:
    model: Any = None  # a shipped model's name, an .onnx or .pt file, or a SAHI DetectionModel
    detections: Path | None = None
    dsm: Path | None = None
    altitude: float | None = None
    dtm: Path | None = None
    images: Path | None = None
    boundary: Any = None  # a file, a GeoDataFrame or EasyIDP's ROI
    plots: Any = None
    cell: float = 5.0
    views: int | None = None
    chunk: str | None = None
    crs: Any = None
    resized_frames: bool = False
    trust_surface: bool = False
    shift: tuple[float, float] = (0.0, 0.0)  # metres east and north to move the flight by
    scheduler: str | None = None
    request: str | None = None  # by which a batch knows this result again
    overwrite: bool = False
    model_settings: ModelSettings = field(default_factory=ModelSettings)
    slicing: Slicing = field(default_factory=Slicing)

    def __post_init__(self) -> None:
        if (self.model is None) == (self.detections is None):
            raise InputError("Give either --model, to detect the organs, or --detections, for boxes made elsewhere.")
        if self.dsm is not None and self.altitude is not None:
            raise InputError("Give either --dsm or --altitude, not both.")
        require_between("--cell", self.cell, 0.01, 10_000)
        if self.altitude is not None:
            require_between("--altitude", self.altitude, 0.5, 500)
        if self.views is not None:
            require_between("--views", self.views, 1, MAX_VIEWS)
        if len(self.shift) != 2:
            raise InputError("--shift takes two numbers: metres east and north.")
        for metres in self.shift:
            require_between("--shift", metres, -100, 100)

    @classmethod
    def of(cls, **flat: Any) -> "CountOptions":
        """From keywords named as the command's options are."""
        model_settings, slicing = detection_settings(flat)
        refuse_unknown(flat.keys() - {one.name for one in fields(cls)}, "count")
        paths: dict[str, Any] = {
            name: Path(flat[name]) for name in ("detections", "dsm", "dtm", "images") if flat.get(name) is not None
        }
        return cls(**flat | paths, model_settings=model_settings, slicing=slicing)

    @property
    def view_count(self) -> int:
        return int(self.views or 0) or (1 if self.plots is None else 4)

    @property
    def input_files(self) -> dict[str, Path]:
        given = {name: getattr(self, name) for name in ("detections", "dsm", "dtm", "images", "boundary", "plots")}
        return {
            name: split_layer(value)[0].absolute() for name, value in given.items() if isinstance(value, str | Path)
        }


OPTION_TYPES = {one.name: one.type for kind in (CountOptions, ModelSettings, Slicing) for one in fields(kind)}
NUMBER_TYPES = (int, int | None, float, float | None)


def detection_settings(flat: dict[str, Any]) -> tuple[ModelSettings, Slicing]:
    """Take the settings of detection out of `flat`."""
    for name, value in flat.items():  # the text "false" would count as true
        if isinstance(value, str) and (kind := OPTION_TYPES.get(name)) in (bool, *NUMBER_TYPES):
            wanted = "true or false" if kind is bool else "a number"
            raise InputError(f"{name} is the text {value}, but must be {wanted}, without quotes.")

    def taken(kind: Any) -> dict[str, Any]:
        return {one.name: flat.pop(one.name) for one in fields(kind) if one.name in flat}

    return ModelSettings(**taken(ModelSettings)), Slicing(**taken(Slicing))
