"""Changes of light, weather and camera that leave every box where it is."""

from collections.abc import Callable, Collection

import cv2
import numpy as np

Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def vary(pixels: np.ndarray, names: Collection[str], random: np.random.Generator) -> np.ndarray:
    for name, (chance, change) in _CHANGES.items():
        if name in names and random.random() < chance:
            pixels = change(pixels, random)
    return pixels


def brightened(pixels: np.ndarray, gain: float | np.ndarray, gamma: float = 1.0) -> np.ndarray:
    """`gain` is one number, or one a channel."""
    curves = 255 * (np.arange(256)[:, None] / 255) ** gamma * np.broadcast_to(gain, 3)
    return cv2.LUT(pixels, np.clip(curves.round(), 0, 255).astype(np.uint8)[None])


def compressed(pixels: np.ndarray, quality: int) -> np.ndarray:
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)


def _brightness(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return brightened(pixels, np.exp(random.normal(0, 0.2)), np.exp(random.normal(0, 0.2)))


def _hsv(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    levels = np.arange(256)
    hue = (levels + round(random.normal(0, 3))) % 180
    saturation = np.clip(levels * np.exp(random.normal(0, 0.3)), 0, 255)
    curves = np.column_stack([hue, saturation, levels]).astype(np.uint8)[None]
    shifted = cv2.cvtColor(cv2.LUT(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV), curves), cv2.COLOR_HSV2RGB)
    return brightened(shifted, np.exp(random.normal(0, 0.04, 3)))  # white balance, which also tints bare soil


def _blur(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    if random.random() < 0.5:
        return cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.4, 1.4))
    streak, reach = np.zeros((7, 7), np.float32), random.integers(-3, 4, 2)  # the drone moves while the shutter is open
    cv2.line(streak, (3 - reach).tolist(), (3 + reach).tolist(), 1.0)
    return cv2.filter2D(pixels, -1, streak / streak.sum())


def _noise(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    grain = random.integers(-(level := random.integers(1, 9)), level + 1, pixels.shape, np.int16)
    return compressed(cv2.add(pixels, grain, dtype=cv2.CV_8U), int(random.integers(35, 95)))


def _rain(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    starts = random.integers(0, pixels.shape[1::-1], (pixels.size // 2000, 2))
    drops = np.stack([starts, starts + np.array([random.integers(-6, 7), 14])], axis=1).astype(np.int32)
    wet = cv2.polylines(pixels.copy(), list(drops), False, (200, 200, 200))
    return brightened(cv2.blur(cv2.addWeighted(wet, 0.6, pixels, 0.4, 0), (2, 2)), 0.85)


def _fog(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    banks = cv2.resize(random.uniform(0.4, 1, (4, 4)).astype(np.float32), pixels.shape[1::-1])
    return _veiled(pixels, banks * random.uniform(0.2, 0.6), 220)


def _sun_flare(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    height, width = pixels.shape[:2]
    rows, columns = np.ogrid[:height, :width]
    distance = np.hypot(rows - random.uniform(0, height), columns - random.uniform(0, width))
    return _veiled(pixels, 0.8 * np.exp(-((distance / (width * random.uniform(0.15, 0.5))) ** 2)), 255)


def _veiled(pixels: np.ndarray, opacity: np.ndarray, shade: int) -> np.ndarray:
    return (pixels + opacity[..., None] * (shade - pixels.astype(np.float32))).astype(np.uint8)


_CHANGES: dict[str, tuple[float, Change]] = {
    "hsv": (0.7, _hsv),
    "brightness": (0.8, _brightness),
    "rain": (0.3, _rain),
    "fog": (0.3, _fog),
    "sun-flare": (0.3, _sun_flare),
    "blur": (0.12, _blur),
    "noise": (0.15, _noise),
}
