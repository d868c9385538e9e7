"""Model files, and the cards that say how to use them."""

import hashlib
import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from uavphen.detect.checkpoints import converted
from uavphen.errors import InputError
from uavphen.paths import PathLike

SHIPPED = Path(__file__).parent / "shipped"
CARD_FORMAT = 1


@dataclass(frozen=True)
class Card:
    """The part of a card that counting reads."""

    confidence: float = 0.3
    bf16_logit_shift: float | None = None  # how bf16 moves the scores' log-odds; None if nobody has measured it
    box_px: tuple[float, float] | None = None  # the range of the median box's longer side that the model suits


@dataclass(frozen=True)
class ModelFile:
    name: str
    sha256: str  # of the file that the user named
    onnx: Path
    card: Card

    @property
    def provenance(self) -> dict[str, Any]:
        return {"name": self.name, "sha256": self.sha256, "box_px": self.card.box_px}


def shipped_models() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.onnx"))


def models() -> list[dict[str, Any]]:
    """The cards of the shipped models."""
    return [json.loads((SHIPPED / f"{name}.card.json").read_bytes()) for name in shipped_models()]


def find_model(model: PathLike) -> ModelFile:
    """A shipped model by name, an ONNX file or an Ultralytics checkpoint. Nothing is downloaded."""
    path = SHIPPED / f"{model}.onnx" if model in shipped_models() else Path(model)
    if not path.is_file() or path.suffix.lower() not in (".onnx", ".pt"):
        raise InputError(
            f"{model} is not a model. Give an .onnx or .pt file that exists, or one of: {', '.join(shipped_models())}."
        )
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    onnx = converted(path, digest) if path.suffix.lower() == ".pt" else path
    return ModelFile(path.stem, digest, onnx, _card(path, digest))


def _card(model: Path, digest: str) -> Card:
    """The card beside the model or among the shipped ones that names this very file."""
    for path in (model.with_suffix(".card.json"), *SHIPPED.glob("*.card.json")):
        if not path.is_file():
            continue
        try:
            card = json.loads(path.read_bytes())
            if card["format"] > CARD_FORMAT:
                raise InputError(f"{path} was written by a newer uavphen. Update uavphen.")
            if digest in card["sha256"]:
                return Card(**{field.name: card[field.name] for field in fields(Card) if field.name in card})
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not a model card ({error}). Mend or remove it.") from error
    return Card()
