"""What every reader gives: the labels of one image as its file states them, before any check."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from uavphen.errors import InputError

UNNAMED = "organ"
MAX_LABEL_BYTES = 2_000_000_000


@dataclass
class Labels:
    file: Path
    image: str  # its path as far as the file tells
    size: tuple[float, float] | None = None  # of the image that was labelled; (1, 1) if boxes are in shares of it
    boxes: list[tuple[str, float, float, float, float]] = field(default_factory=list)  # class, left, top, right, bottom
    points: list[tuple[str, float, float]] = field(default_factory=list)
    source: str = ""
    faults: list[str] = field(default_factory=list)  # what had to be left out

    @property
    def names(self) -> list[str]:
        """The class of each box, then of each point."""
        return [box[0] for box in self.boxes] + [point[0] for point in self.points]

    def enclose(self, name: str, xs: list[float], ys: list[float]) -> None:
        self.boxes.append((name, min(xs), min(ys), max(xs), max(ys)))


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    try:
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise ValueError(f"it is over the limit of {MAX_LABEL_BYTES / 1e9:g} GB")
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, SyntaxError) as error:
        raise InputError(f"{path} is not a {kind} file ({error}). Mend or remove it.") from error
