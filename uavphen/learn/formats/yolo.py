"""YOLO: a text file an image, of lines `class cx cy w h` or `class x y x y ...`, in shares of its size."""

from pathlib import Path

from uavphen.learn.formats.labels import Labels, parsing


def read(path: Path, classes: dict[int, str]) -> Labels:
    labels = Labels(path, str(path), (1, 1))
    with parsing(path, "YOLO"):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            kind, *values = map(float, line.replace(",", ".").split())
            if kind % 1 or kind < 0 or (classes and kind not in classes):
                raise ValueError(f"no class has the number {kind:g}")
            if len(values) < 4 or (len(values) > 5 and len(values) % 2) or not all(-1 < one < 2 for one in values):
                raise ValueError("it is not `class cx cy w h` in shares of the image")
        except ValueError as error:
            labels.faults.append(f"line {number}: {error}")
            continue
        name = classes.get(int(kind), f"{kind:g}")
        if len(values) > 5:
            labels.enclose(name, values[::2], values[1::2])
        else:
            x, y, width, height = values[:4]
            labels.boxes.append((name, x - width / 2, y - height / 2, x + width / 2, y + height / 2))
    return labels
