"""Open a data set in any format, checked and repaired."""

import hashlib
import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uavphen.detect.boxes import Boxes
from uavphen.detect.exif import read_upright
from uavphen.detect.settings import require_between
from uavphen.errors import DamagedImageError, InputError
from uavphen.learn import point_boxes
from uavphen.learn.dataset import Dataset, Picture
from uavphen.learn.description import YAML_SUFFIXES, Description, describe
from uavphen.learn.formats.finding import LABEL_SUFFIXES, choose, read_labels
from uavphen.learn.formats.labels import UNNAMED, Labels
from uavphen.learn.formats.masks import is_mask
from uavphen.learn.origins import split_named, with_origins
from uavphen.learn.repairs import repaired, spellings, stretch_to
from uavphen.paths import IMAGE_SUFFIXES, PathLike, files_under, pair_up, without_suffix
from uavphen.progress import Progress, silent
from uavphen.threads import cancelling_threads

_ROLE = re.compile(r"(jpeg)?images?|imgs?|labels?|points|masks?|annotations?|xmls?", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    labels: str | None = None  # the format, if the folder holds several
    class_name: str = UNNAMED  # for points and masks, which name none
    box: float | None = None  # the side of a point's box, in pixels
    fit_green: bool = False

    def __post_init__(self) -> None:
        if self.box is not None:
            require_between("--box", self.box, 2, 2000)


def open_dataset(source: PathLike | Dataset, reading: Reading | None = None, progress: Progress = silent) -> Dataset:
    """`source` is a folder, a data.yaml, or one file of labels. Images without any labels make a set of no classes."""
    if isinstance(source, Dataset):
        return source
    path, reading = Path(source).resolve(), reading or Reading()
    if not path.exists():
        hint = f" For a set on huggingface.co, give hf:{source} to `uavphen dataset`." * (str(source).count("/") == 1)
        raise InputError(f"There is no data set at {source}.{hint}")
    about = describe(path)
    everything = files_under(about.root, IMAGE_SUFFIXES | LABEL_SUFFIXES)
    mask_files = [one for one in everything if _is_image(one) and is_mask(one.relative_to(about.root))]
    images = [path] if _is_image(path) else sorted(set(filter(_is_image, everything)) - set(mask_files))
    is_whole = path.is_dir() or path.suffix.lower() in YAML_SUFFIXES
    files = [one for one in (everything if is_whole else [path]) if not _is_image(one)]
    if not images:
        raise InputError(f"There are no images in {about.root}. Give the folder that holds both images and labels.")
    found, declared = choose(read_labels(files, images, mask_files * is_whole, about.classes), reading.labels, path)
    pairs, repairs = _paired(images, found, about)
    dataset = _checked(pairs, about, about.facts.get("classes") or declared, reading, progress)
    if not dataset.pictures:
        first = ": ".join([*repairs, *dataset.repairs, (str(path), "it lists no image")][0])
        raise InputError(f"No image of {source} can be used. {first}.")
    known = {name: about.facts[name] for name in ("terms", "resolution_mm", "from_points") if name in about.facts}
    return replace(with_origins(dataset, about.facts.get("images", {})), repairs=repairs + dataset.repairs, **known)


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def _plain(path: PathLike, root: Path) -> str:
    """Without the folders that only say what kind of file it is, so that an image and its labels agree."""
    *folders, name = Path(os.path.relpath(path, root)).parts
    return "/".join([*(folder for folder in folders if not _ROLE.fullmatch(folder)), name])


def _paired(
    images: list[Path], found: list[Labels], about: Description
) -> tuple[list[tuple[Path, Labels]], list[tuple[str, str]]]:
    def name(labels: Labels) -> str:
        plain = _plain(labels.image, about.root)
        return plain[:-4] if plain.lower().endswith((".txt", ".csv")) else plain

    def is_listed(image: Path) -> bool:
        return not about.splits or bool(about.splits_of(image))

    if not found:
        return [(image, Labels(image, "")) for image in filter(is_listed, images)], []
    partners = pair_up([_plain(image, about.root) for image in images], [name(labels) for labels in found])
    listed = [(image, partner) for image, partner in zip(images, partners, strict=True) if is_listed(image)]
    repairs = [(str(image), "it has no labels, and was left out") for image, partner in listed if partner is None]
    for index in sorted(set(range(len(found))) - set(partners)):
        repairs.append((str(found[index].file), f"its image {Path(name(found[index])).name} is missing"))
    return [(image, found[partner]) for image, partner in listed if partner is not None], repairs


def _checked(
    pairs: list[tuple[Path, Labels]], about: Description, declared: list[str], reading: Reading, progress: Progress
) -> Dataset:
    used = [name for _, labels in pairs for name in labels.names]
    spelled = {name: reading.class_name if to == UNNAMED else to for name, to in spellings(declared, used).items()}
    classes = list(dict.fromkeys(spelled.values()))
    repairs = [
        ("", f"the class `{name}` is taken as `{to}`") for name, to in spelled.items() if name not in (to, UNNAMED)
    ]
    side = reading.box or _point_side([labels for _, labels in pairs])
    has_points = any(labels.points for _, labels in pairs)
    if has_points:
        shape = "boxes fitted to the green around them" if reading.fit_green else f"boxes of {side:g} px"
        repairs.append(("", f"points were given {shape}"))

    def check(image: Path, labels: Labels) -> tuple[Picture | None, bytes, list[str]]:
        try:
            pixels = read_upright(image)
        except DamagedImageError as error:
            return None, b"", [f"it cannot be read ({error.__cause__}), and was left out"]
        size, changes = pixels.shape[1::-1], [f"{fault}, and was left out" for fault in labels.faults]
        stretch = stretch_to(labels, size)
        if stretch is None or len(labels.faults) > len(labels.boxes) + len(labels.points):
            why = changes[0] if stretch is not None else "it was labelled on an image of another shape"
            return None, b"", [f"{why}, so the whole image was left out"]
        corners = np.array([mark[1:] for mark in labels.boxes], float).reshape(-1, 4) * np.tile(stretch, 2)
        if labels.points:
            points = np.array([mark[1:] for mark in labels.points]) * stretch
            fitted = point_boxes.around_green(pixels, points, side) if reading.fit_green else None
            corners = np.vstack([corners, point_boxes.squares(points, side) if fitted is None else fitted])
        kinds = np.array([classes.index(spelled[name]) for name in labels.names], int)
        boxes, mended = repaired(Boxes(corners, np.ones(len(kinds)), kinds), size)
        splits = about.splits_of(image) or split_named(image, about.root) or split_named(labels.file, about.root)
        name = without_suffix(_plain(image, about.root))
        picture = Picture(image, name, size, boxes, splits[0] if len(splits) == 1 else "", labels.source)
        return picture, hashlib.sha256(pixels).digest(), changes + mended

    kept: dict[bytes, Picture] = {}
    with cancelling_threads() as threads:
        for done, (picture, digest, changes) in enumerate(threads.map(lambda pair: check(*pair), pairs), 1):
            repairs += [(str(pairs[done - 1][0]), change) for change in changes]
            if picture is not None and (twin := kept.setdefault(digest, picture)) is not picture:
                double, kept[digest] = sorted([picture, twin], key=lambda one: one.split in ("val", "test"))
                repairs.append((str(double.path), f"it is a copy of {kept[digest].path}, and was left out"))
            progress("Checking labels", done, len(pairs))
    from_points = has_points and not any(labels.boxes for _, labels in pairs)
    return Dataset(
        about.root.name, classes, _short_names(list(kept.values())), from_points=from_points, repairs=repairs
    )


def _point_side(found: list[Labels]) -> float:
    sides = [max(abs(box[3] - box[1]), abs(box[4] - box[2])) for labels in found for box in labels.boxes]
    if sides:
        return round(float(np.median(sides)))
    return point_boxes.usual_side([np.array([mark[1:] for mark in labels.points]) for labels in found])


def _short_names(pictures: list[Picture]) -> list[Picture]:
    """The file's own name, with its folders only where two would clash."""
    stems = Counter(Path(picture.name).name.casefold() for picture in pictures)
    names: Counter[str] = Counter()
    renamed = []
    for picture in pictures:
        stem = Path(picture.name).name
        name = stem if stems[stem.casefold()] == 1 else picture.name.replace("/", "-")
        names[name.casefold()] += 1
        renamed.append(replace(picture, name=name if (n := names[name.casefold()]) == 1 else f"{name}~{n}"))
    return renamed
