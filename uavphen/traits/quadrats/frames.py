"""Find a square frame in a photo: four long, straight bars of one colour, whatever that colour is."""

import cv2
import numpy as np

from uavphen.traits.quadrats.edges import Edges, tangents

_SIDE_PX = 720  # the photo's shorter side while the frame is sought
_LINES = 40
_LEAST_SIDE = 0.22  # of the photo's shorter side
_LEAST_EDGE, _LEAST_MEAN_EDGE = 0.06, 0.2  # the shares of each side, and of all four, that must show their edge
_LEAST_SHOWN = 0.35  # all edges that show, against the photo's shorter side
_PLAIN = 1.0  # those two shares together, beyond which no better frame is sought
_STEPS_PX = (3.0, 1.5, 0.7, 0.4)  # of the search for each edge, from wide to exact
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


def find_frame(pixels: np.ndarray) -> np.ndarray | None:
    """The inner corners (4, 2), clockwise from the top left, or None if no whole frame shows."""
    scale = min(1.0, _SIDE_PX / min(pixels.shape[:2]))
    edges = Edges.of(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    found = []
    for painted in map(edges.of_paint, edges.paints()):
        for quad in _quadrilaterals(painted):
            corners = quad
            for step_px in _STEPS_PX:
                corners, shares = _refined(corners, painted, step_px)
            if _is_frame(corners, shares, painted):
                found.append((shares.mean() + shares.min(), corners))
            if found and found[-1][0] > _PLAIN:
                break
        if found and found[-1][0] > _PLAIN / 2:
            break
    if not found:
        return None
    return (max(found, key=lambda one: one[0])[1] + 0.5) * np.array(pixels.shape[1::-1]) / edges.size


def in_order(corners: np.ndarray) -> np.ndarray:
    about = corners - corners.mean(axis=0)
    return corners[np.argsort(np.arctan2(about[:, 1], about[:, 0]))]


def side_px(corners: np.ndarray) -> float:
    return float(np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).mean())


def rectified(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (n, 2) of the photo as seen from straight above the frame, whose inside is from 0 to 1."""
    return _projected(cv2.getPerspectiveTransform(corners.astype(np.float32), _SQUARE), points)


def _projected(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    moved = points @ homography[:, :2].T + homography[:, 2]
    return moved[..., :2] / moved[..., 2:]


def _quadrilaterals(edges: Edges) -> list[np.ndarray]:
    """Those that could be a square in perspective with the paint outside it, the best borne out first."""
    lines, size = edges.lines(_LINES), edges.size
    if len(lines) < 4:
        return []
    places, normals = edges.along(lines), lines[:, None, :2]
    sums = np.max([edges.evidence(places + aside * normals, normals) for aside in (-1, 0, 1)], axis=0).cumsum(axis=1)
    cosines, inside = lines[:, :2] @ lines[:, :2].T, lines @ np.append(size / 2, 1)
    is_far = inside[:, None] + inside > 0.8 * _LEAST_SIDE * size.min()
    pairs = np.argwhere(np.triu((cosines < -np.cos(np.radians(35))) & is_far))
    first, second = (pairs[which] for which in np.triu_indices(len(pairs), 1))
    sides = np.column_stack([first[:, 0], second[:, 0], first[:, 1], second[:, 1]])
    sides = sides[(np.abs(cosines[sides, np.roll(sides, 1, axis=1)]) < np.cos(np.radians(50))).all(axis=1)]
    corners = _crossings(lines[sides])
    ends = [(ends * tangents(lines[sides])).sum(axis=2) for ends in (corners, np.roll(corners, -1, axis=1))]
    starts, stops = np.clip(np.sort(ends, axis=0) + sums.shape[1] // 2, 0, sums.shape[1] - 1).astype(int)
    lengths = np.maximum(stops - starts, 1)
    shown = sums[sides, stops] - sums[sides, starts]
    fits = lengths.min(axis=1) > np.maximum(_LEAST_SIDE * size.min(), 0.55 * lengths.max(axis=1))
    fits &= ((shown / lengths).min(axis=1) > _LEAST_EDGE / 2) & ((corners > -0.1 * size) & (corners < 1.1 * size)).all(
        axis=(1, 2)
    )
    fits &= (shown / lengths).mean(axis=1) > 0.8 * _LEAST_MEAN_EDGE
    return [in_order(quad) for quad in corners[fits][np.argsort(-np.sqrt(shown[fits]).sum(axis=1))[:3]]]


def _crossings(lines: np.ndarray) -> np.ndarray:
    """Of each of four lines (..., 4, 3) with the one before it."""
    points = np.cross(np.roll(lines, 1, axis=-2), lines)
    return points[..., :2] / points[..., 2:]


def _strips(quad: np.ndarray, inward: np.ndarray, along: np.ndarray) -> np.ndarray:
    """(4 sides, inward, along, 2): the pixels at those shares of the square's side."""
    views = (
        cv2.getPerspectiveTransform(_SQUARE, np.roll(quad, -start, axis=0).astype(np.float32)) for start in range(4)
    )
    return np.array([_projected(view, np.dstack(np.meshgrid(along, inward))) for view in views])


def _refined(quad: np.ndarray, edges: Edges, step_px: float) -> tuple[np.ndarray, np.ndarray]:
    """The corners, and the share of each side that shows its edge. Outer edges help where inner ones are hidden."""
    step, reach = step_px / side_px(quad), 18
    inward, along = np.arange(-round(0.15 / step) - reach, 2 * reach + 1) * step, np.linspace(0.02, 0.98, 160)
    places, chords = _strips(quad, inward, along), np.roll(quad, -1, axis=0) - quad
    normals = (chords[:, ::-1] * [-1, 1] / np.linalg.norm(chords, axis=1, keepdims=True))[:, None, None]
    crest, paint = edges.crest(places, 1), edges.paint_at(places)
    inner, outer = (edges.evidence(places, sign * normals) for sign in (1, -1))
    middle = len(inward) - 2 * reach - 1
    near, least = slice(middle - reach, middle + reach + 1), max(2, round(3 / step_px))
    width = least + int(np.argmax((outer * crest).sum(axis=(0, 2))[middle - least : reach - 1 : -1]))
    # A leaf along a bar makes an edge too, but the paint that shows beyond the leaf gives it away.
    sums, band = paint.cumsum(axis=1), min(width, reach)
    contrast = (2 * sums - np.roll(sums, band, axis=1) - np.roll(sums, -band, axis=1)) / band
    votes = (inner * crest + 0.6 * np.roll(outer * crest, width, axis=1) + contrast * step_px**1.5 / 3)[:, near]

    ends, columns = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T, np.arange(len(along))
    rows = np.round(ends[:, :1] + np.linspace(0, 1, len(along)) * (ends[:, 1:] - ends[:, :1])).astype(int)
    lines, shares = [], []
    for side in range(4):
        best = rows[np.argmax(votes[side][rows, columns].sum(axis=1))]
        start, stop = places[side, near][best[[0, -1]], [0, -1]]
        lines.append(np.cross(np.append(start, 1), np.append(stop, 1)))
        shares.append(inner[side, near][best, columns].mean())
    return _crossings(np.array(lines)), np.array(shares)


def _is_frame(corners: np.ndarray, shares: np.ndarray, edges: Edges) -> bool:
    """It lies within the photo, and its bars end at its corners: a leaf is not to stand in for a bar out of view."""
    if (
        shares.min() < _LEAST_EDGE
        or shares.mean() < _LEAST_MEAN_EDGE
        or not ((corners > -2) & (corners < edges.size + 1)).all()
    ):
        return False
    if shares.sum() * side_px(corners) < _LEAST_SHOWN * edges.size.min():  # stems may enclose a small square by chance
        return False
    pixel, within, beyond = 1 / side_px(corners), np.linspace(0, 1, 100), np.linspace(0.15, 0.3, 20)
    bar, inside = (edges.paint_at(_strips(corners, np.array([at * pixel]), within)).mean(axis=(1, 2)) for at in (-3, 6))
    overhang = edges.paint_at(_strips(corners, np.array([-3 * pixel]), np.array([-beyond, 1 + beyond]).ravel()))
    is_going_on = overhang.reshape(8, -1).mean(axis=1) > 0.6
    return bool(
        (bar - inside).mean() > 0.25 and (bar - inside).min() > 0 and (is_going_on.sum() < 2 or shares.min() > 0.3)
    )
