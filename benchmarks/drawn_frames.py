"""Quadrat frames drawn over photos of wheat: turned, tilted, shaded, and partly hidden by the crop."""

import cv2
import numpy as np

PAINTS = {
    "wood": (190, 150, 100),
    "pale wood": (220, 195, 150),
    "dark wood": (120, 80, 50),
    "white": (238, 238, 232),
    "red": (200, 40, 35),
    "blue": (40, 80, 190),
    "yellow": (235, 200, 40),
    "grey": (150, 152, 155),
}
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32)


def draw_frame(
    photo: np.ndarray, ears: np.ndarray, random: np.random.Generator, paint: str
) -> tuple[np.ndarray, np.ndarray]:
    """The photo with a frame, and the frame's inner corners. `ears` are boxes, some of which end up over the bars."""
    size, bar = np.array(photo.shape[1::-1]), random.uniform(0.05, 0.14)
    view = _view(size, 1 + bar, random)
    pixels = np.dstack(np.meshgrid(*(np.arange(side) + 0.5 for side in size)))
    flat = cv2.perspectiveTransform(pixels, np.linalg.inv(view))
    out, pixel = np.abs(flat).max(axis=2), 2 / np.linalg.norm(np.diff(_moved(view, _SQUARE), axis=0), axis=1).mean()
    cover = np.clip(np.minimum(out - 1, 1 + bar - out) / pixel + 0.5, 0, 1)

    is_upright = np.abs(flat[..., 0]) > np.abs(flat[..., 1])
    along, across = np.where(is_upright, flat[..., ::-1].T.swapaxes(1, 2), flat.T.swapaxes(1, 2))
    fibres = cv2.resize(random.normal(0, 1, (260, 12)), (400, 400), interpolation=cv2.INTER_CUBIC)
    grain = cv2.remap(fibres, *((part * 160 + 200).astype(np.float32) for part in (along, across)), cv2.INTER_LINEAR)
    light = cv2.resize(random.uniform(0.8, 1.08, (4, 4)), size.tolist(), interpolation=cv2.INTER_CUBIC)
    shade = light * (1 + grain * (0.06 if "wood" in paint else 0.01)) + random.normal(0, 0.012, cover.shape)
    shadow = cv2.GaussianBlur(np.roll(cover, random.integers(-7, 8, 2), (0, 1)), (0, 0), 2.5) * random.uniform(0, 0.5)
    framed = photo * (1 - shadow[..., None])
    framed += cover[..., None] * (shade[..., None] * PAINTS[paint] - framed)

    over = np.zeros(cover.shape, np.uint8)
    ears = ears[np.ptp(ears.reshape(-1, 2, 2), axis=1).max(axis=1) < size.min() / 3]  # a few labels are no ears
    for left, top, right, bottom in ears[random.random(len(ears)) < random.uniform(0, 0.7)]:
        cv2.ellipse(over, (((left + right) / 2, (top + bottom) / 2), (right - left, bottom - top), 0), 1, -1)
    framed = np.clip(np.where(over[..., None], photo, framed), 0, 255).astype(np.uint8, order="C")
    corners = _moved(view, _SQUARE)
    for _ in range(random.integers(0, 16)):
        side, share = random.integers(4), random.random()
        leaf = (corners[side] * share + corners[side - 1] * (1 - share)).tolist()
        shape = (random.uniform(0.1, 0.3) * size.min(), random.uniform(0.008, 0.025) * size.min())
        colour = np.array([(80, 120, 55), (175, 160, 90)][random.integers(2)]) * random.uniform(0.6, 1.2)
        cv2.ellipse(framed, (leaf, shape, random.uniform(0, 180)), colour.tolist(), -1, cv2.LINE_AA)
    return cv2.imdecode(cv2.imencode(".jpg", framed, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], cv2.IMREAD_COLOR), corners


def _view(size: np.ndarray, outer: float, random: np.random.Generator) -> np.ndarray:
    """At any angle, and tilted by up to 30 degrees about any axis."""
    turn, lean, axis = random.uniform(0, np.pi / 2), np.radians(random.uniform(0, 30)), random.uniform(0, 2 * np.pi)
    rotation = (
        cv2.Rodrigues(lean * np.array([np.cos(axis), np.sin(axis), 0]))[0] @ cv2.Rodrigues(np.array([0, 0, turn]))[0]
    )
    view = np.column_stack([rotation[:, :2], [0, 0, 4]])
    seen = _moved(view, outer * _SQUARE)
    scale = random.uniform(0.75, 0.98) * (size / np.ptp(seen, axis=0)).min()
    shift = random.uniform(0, size - scale * np.ptp(seen, axis=0)) - scale * seen.min(axis=0)
    return np.array([[scale, 0, shift[0]], [0, scale, shift[1]], [0, 0, 1]]) @ view


def _moved(view: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(points[None].astype(float), view)[0]
