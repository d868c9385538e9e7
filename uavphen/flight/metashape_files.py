"""The XML inside a Metashape project or camera export, and the choice of a chunk."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from uavphen.errors import InputError

MAX_XML_BYTES = 256_000_000  # 13,000 frames with all their EXIF take 50 MB
MAX_XML_TAGS = 6_000_000


@dataclass(frozen=True)
class Chunk:
    id: str
    xml: Element
    folder: Path

    @property
    def label(self) -> str:
        return self.xml.get("label") or self.id

    @property
    def is_usable(self) -> bool:
        return is_enabled(self.xml) and self.xml.find("cameras//camera/transform") is not None

    def frame(self) -> tuple[Element, Path]:
        """The element with the photos' paths and the marks, and the folder that the paths start from."""
        frame = self.xml.find("frames/frame")
        return (Element("frame"), self.folder) if frame is None else _follow(frame, self.folder)


def is_enabled(element: Element) -> bool:
    return element.get("enabled", "true").lower() not in ("false", "0")


def read_chunk(path: Path, wanted: str | None) -> Chunk:
    """The chunk of that label or id, or else the only one that is enabled and aligned."""
    root, folder = _follow(_parse(path), path.parent, path.stem)
    elements = [root] if root.tag == "chunk" else root.findall("chunks/chunk") + root.findall("chunk")
    if not elements:
        raise InputError(f"{path} holds no Metashape chunk. Give a .psx project or the XML of Export Cameras.")
    chunks = [Chunk(element.get("id", str(n)), *_follow(element, folder)) for n, element in enumerate(elements)]
    if wanted is None:
        fitting = [chunk for chunk in chunks if chunk.is_usable] or chunks[:1]
    else:
        fitting = [chunk for chunk in chunks if chunk.label == wanted] or [c for c in chunks if c.id == wanted]
    if len(fitting) != 1:
        listed = ", ".join(f'"{chunk.label}" (id {chunk.id})' for chunk in fitting or chunks)
        problem = "several usable chunks" if fitting else f'no chunk "{wanted}"'
        raise InputError(f"{path} has {problem}. Choose one with --chunk: {listed}.")
    return fitting[0]


def _follow(element: Element, folder: Path, project: str = "") -> tuple[Element, Path]:
    """The element itself, or the document that it points to, with the folder where that lies."""
    if "path" not in element.attrib:
        return element, folder
    target = Path(os.path.normpath(folder / element.attrib["path"].replace("{projectname}", project)))
    if not target.is_relative_to(os.path.normpath(folder)):
        raise ValueError(f"it points outside the project, to {element.attrib['path']}")
    if not target.is_file():
        raise InputError(f"{target} is missing. Keep the project's .files folder beside the .psx, under its name.")
    return _parse(target), target.parent


def _parse(path: Path) -> Element:
    if path.suffix.lower() in (".zip", ".psz"):
        with zipfile.ZipFile(path) as archive, archive.open("doc.xml") as stream:
            data = stream.read(MAX_XML_BYTES + 1)
    else:
        with path.open("rb") as stream:
            data = stream.read(MAX_XML_BYTES + 1)
    if len(data) > MAX_XML_BYTES or data.count(b"<") > MAX_XML_TAGS:
        raise InputError(
            f"{path} holds more XML than the limit of {MAX_XML_BYTES // 10**6} MB or {MAX_XML_TAGS:,} tags. "
            "Split the chunk."
        )
    return ElementTree.fromstring(data.lstrip())
