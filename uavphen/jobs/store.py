"""Boxes already detected, kept beside the result so that no work is done twice."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uavphen import __version__
from uavphen.detect.boxes import Boxes
from uavphen.errors import OutputError

_FORMAT = 1
_TABLE = """CREATE TABLE IF NOT EXISTS looks (
    key TEXT, u0 INTEGER, v0 INTEGER, u1 INTEGER, v1 INTEGER, sharpness REAL, boxes BLOB, classes TEXT,
    PRIMARY KEY (key, u0, v0, u1, v1))"""
_PLANS = "CREATE TABLE IF NOT EXISTS plans (recipe TEXT, views INTEGER, looks TEXT, PRIMARY KEY (recipe, views))"
_SMALLEST_AROUND = """SELECT sharpness, boxes, classes FROM looks
    WHERE key = ? AND u0 <= ? AND v0 <= ? AND u1 >= ? AND v1 >= ? ORDER BY (u1 - u0) * (v1 - v0) LIMIT 1"""


@dataclass(frozen=True)
class Seen:
    """What one look found."""

    boxes: Boxes
    sharpness: float
    classes: dict[int, str]


class Store:
    """Keyed by the image file, the window, and all that `recipe` says of the model and its settings."""

    def __init__(self, result: Path, recipe: dict[str, Any]) -> None:
        # A model that is no file has no hash, so nothing shows that it is the same one next time.
        self._path = result.with_suffix(".work.sqlite") if "sha256" in recipe else None
        self._recipe = json.dumps([_FORMAT, __version__, recipe], sort_keys=True)
        self._connection: sqlite3.Connection | None = None

    def get(self, image: Path, window: np.ndarray) -> Seen | None:
        with self._database() as database:
            row = database.execute(_SMALLEST_AROUND, (self._key(image), *window.tolist())).fetchone()
        if row is None:
            return None
        table = np.frombuffer(row[1], "<f8").reshape(-1, 6)
        boxes = Boxes(table[:, :4], table[:, 4], table[:, 5].astype(int)).centred_in(window)
        return Seen(boxes, np.nan if row[0] is None else row[0], dict(json.loads(row[2])))

    def put(self, image: Path, window: np.ndarray, seen: Seen) -> None:
        table = np.column_stack([seen.boxes.corners, seen.boxes.scores, seen.boxes.classes]).astype("<f8")
        row = (
            self._key(image),
            *window.tolist(),
            seen.sharpness,
            table.tobytes(),
            json.dumps(list(seen.classes.items())),
        )
        with self._database() as database:
            database.execute("INSERT OR REPLACE INTO looks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def plan(self, views: int) -> dict[int, np.ndarray]:
        """The window of each frame in the last finished count, if there was one."""
        with self._database() as database:
            query = "SELECT looks FROM plans WHERE recipe = ? AND views = ?"
            (looks,) = database.execute(query, (self._recipe, views)).fetchone() or ("[]",)
        return {frame: np.array(window) for frame, *window in json.loads(looks)}

    def put_plan(self, views: int, windows: dict[int, np.ndarray]) -> None:
        looks = json.dumps([[frame, *window.tolist()] for frame, window in windows.items()])
        with self._database() as database:
            database.execute("INSERT OR REPLACE INTO plans VALUES (?, ?, ?)", (self._recipe, views, looks))

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def _key(self, image: Path) -> str:
        stat = image.stat()
        return hashlib.sha256(
            ascii((self._recipe, image.parts[-2:], stat.st_size, stat.st_mtime_ns)).encode()
        ).hexdigest()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            if self._connection is None:
                self._connection = sqlite3.connect(self._path or ":memory:")
                self._connection.execute("PRAGMA synchronous = OFF")  # a killed process still loses nothing
                self._connection.execute(_TABLE)
                self._connection.execute(_PLANS)
            with self._connection:
                yield self._connection
        except sqlite3.Error as error:
            raise OutputError(
                f"Cannot keep the detections in {self._path}: {error}. Free some space if the disk is full, "
                "or else delete that file."
            ) from error
