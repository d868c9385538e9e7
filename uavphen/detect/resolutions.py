"""How a model is best used on images of a given ground resolution."""

from dataclasses import dataclass

import numpy as np

from uavphen.errors import InputError

# Sensor width over focal length and pixels across, from the makers' figures: millimetres a pixel, a metre of height.
DRONES = {
    "Phantom 4 Pro/RTK": 1000 * 13.2 / 8.8 / 5472,
    "Mavic 3 Enterprise": 1000 * 17.3 / 12.29 / 5280,
    "Zenmuse P1, 35 mm": 1000 * 35.9 / 35 / 8192,
}
_NEAR_ONE = 1.15  # a model takes this much in its stride, and unresized pixels are sharper
_TOLERANCE = 1.1  # beyond the coarsest resolution that was measured


@dataclass(frozen=True)
class Rung:
    """Measured on the validation images, reduced to one resolution."""

    resolution_mm: float
    scale: float  # the least enlargement that finds the organs about as well as any
    logit_shift: float  # added to the scores' log-odds, it makes the default confidence unbiased


@dataclass(frozen=True)
class Ladder:
    rungs: tuple[Rung, ...]  # from fine to coarse
    finest_mm: float  # at which organs are as large as the largest in training

    def suit(self, name: str, resolution_mm: float, altitude_m: float | None = None) -> tuple[float, float]:
        """The scale and the shift of log-odds for this resolution."""
        first, coarsest = self.rungs[0], self.rungs[-1].resolution_mm
        if resolution_mm > _TOLERANCE * coarsest:
            remedy = (
                f"With this camera, fly at {altitude_m * coarsest / resolution_mm:.1f} m or lower."
                if altitude_m
                else "Fly lower: "
                + ", ".join(f"{m} m with a {drone}" for drone, m in altitudes(coarsest).items())
                + "."
            )
            raise InputError(
                f"The images have {resolution_mm:.1f} mm a pixel, too coarse for {name}, which needs {coarsest:.1f} mm "
                f"or finer. {remedy} If your organs are larger than the model's, set --scale yourself."
            )
        places = np.log([rung.resolution_mm for rung in self.rungs])
        nearest = self.rungs[np.abs(places - np.log(resolution_mm)).argmin()]
        scale = nearest.scale * resolution_mm / nearest.resolution_mm
        if (
            resolution_mm < first.resolution_mm
        ):  # organs may be smaller than was estimated, so reduce no more than need be
            scale = first.scale * min(1.0, resolution_mm / self.finest_mm)
        shift = np.interp(np.log(resolution_mm), places, [rung.logit_shift for rung in self.rungs])
        return 1.0 if 1 / _NEAR_ONE < scale < _NEAR_ONE else round(scale, 2), round(float(shift), 3)


def altitudes(resolution_mm: float) -> dict[str, float]:
    """The height above the crop at which each drone has that resolution."""
    return {drone: round(resolution_mm / per_metre, 1) for drone, per_metre in DRONES.items()}
