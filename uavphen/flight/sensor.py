"""A frame camera's lens: camera coordinates to pixels and back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Sensor:
    """Brown's model, with the tangential terms in Metashape's order (OpenCV's p1 is this p2).

    Camera axes are x right, y down, z forward. Pixel (0, 0) is the top-left corner of the top-left pixel, and
    `cx`, `cy` are measured from there.
    """

    label: str
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    skew: float = 0.0
    k1: float = 0.0
    k2: float = 0.0
    k3: float = 0.0
    k4: float = 0.0
    p1: float = 0.0
    p2: float = 0.0
    p3: float = 0.0
    p4: float = 0.0

    def __post_init__(self) -> None:
        values = [value for name, value in vars(self).items() if name != "label"]
        if not np.isfinite(values).all() or min(self.width, self.height, self.fx, self.fy) <= 0:
            raise ValueError(f"the calibration of {self.label} is impossible")

    def resized(self, width: int, height: int) -> "Sensor":
        x, y = width / self.width, height / self.height
        scaled = {"fx": self.fx * x, "fy": self.fy * y, "cx": self.cx * x, "cy": self.cy * y, "skew": self.skew * x}
        return replace(self, width=width, height=height, **scaled)  # type: ignore[arg-type]

    def camera_to_pixel(self, points: np.ndarray) -> np.ndarray:
        """(n, 3) to (n, 2). NaN behind the camera, and so far outside the image that the model folds back."""
        depth = np.where(points[:, 2] > 0, points[:, 2], np.nan)
        x, y = points[:, 0] / depth, points[:, 1] / depth
        x[x * x + y * y > self._valid_r2] = np.nan
        x, y = self._distort(x, y)
        return np.column_stack([self.cx + x * self.fx + y * self.skew, self.cy + y * self.fy])

    def pixel_to_camera(self, pixels: np.ndarray) -> np.ndarray:
        """(n, 2) to directions (n, 3) with z = 1, by Newton's method. NaN where no direction gives the pixel."""
        goal_y = (pixels[:, 1] - self.cy) / self.fy
        goal_x = (pixels[:, 0] - self.cx - goal_y * self.skew) / self.fx
        x, y, step = goal_x, goal_y, 1e-7
        with np.errstate(all="ignore"):
            for _ in range(30):
                at_x, at_y = self._distort(x, y)
                miss_x, miss_y = goal_x - at_x, goal_y - at_y
                unsettled = np.hypot(miss_x, miss_y) > 1e-11
                if not unsettled.any():
                    break
                a, c = np.subtract(self._distort(x + step, y), (at_x, at_y)) / step
                b, d = np.subtract(self._distort(x, y + step), (at_x, at_y)) / step
                x, y = x + (d * miss_x - b * miss_y) / (a * d - b * c), y + (a * miss_y - c * miss_x) / (a * d - b * c)
            directions = np.column_stack([x, y, np.ones_like(x)])
            directions[unsettled | ~(x * x + y * y <= self._valid_r2)] = np.nan
        return directions

    def _distort(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        r2 = x * x + y * y
        radial = 1 + r2 * (self.k1 + r2 * (self.k2 + r2 * (self.k3 + r2 * self.k4)))
        gain = 1 + r2 * (self.p3 + r2 * self.p4) if self.p3 or self.p4 else 1
        return (
            x * radial + gain * (self.p1 * (r2 + 2 * x * x) + 2 * self.p2 * x * y),
            y * radial + gain * (self.p2 * (r2 + 2 * y * y) + 2 * self.p1 * x * y),
        )

    @cached_property
    def _valid_r2(self) -> float:
        """The squared radius up to which a point further out lands further out."""
        corner = np.hypot(max(self.cx, self.width - self.cx) / self.fx, max(self.cy, self.height - self.cy) / self.fy)
        r2 = np.linspace(0, (2.5 * corner) ** 2, 4000)
        growth = 1 + r2 * (3 * self.k1 + r2 * (5 * self.k2 + r2 * (7 * self.k3 + r2 * 9 * self.k4)))
        folded = growth <= 6 * np.hypot(self.p1, self.p2) * np.sqrt(r2)
        return float(r2[folded.argmax() if folded.any() else -1])
