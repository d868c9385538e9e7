"""Model files, and the cards that say how to use them."""

import hashlib
import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from uavphen.detect.resolutions import Ladder, Rung, altitudes
from uavphen.errors import InputError
from uavphen.paths import PathLike

SHIPPED = Path(__file__).parent / "shipped"
CARD_FORMAT = 1
MODEL_SUFFIXES = (".onnx", ".pt", ".pth")


@dataclass(frozen=True)
class Card:
    """The part of a card that counting reads."""

    confidence: float = 0.3
    bf16_logit_shift: float | None = None  # how bf16 moves the scores' log-odds; None if nobody has measured it
    box_px: tuple[float, float] | None = None  # the range of the median box's longer side that the model suits
    median_score: tuple[float, float] | None = None  # the range of the counted boxes' median score in validation
    typical_box_px: float | None = None  # the longer side of the median box in validation
    ladder: Ladder | None = None

    @classmethod
    def of(cls, content: dict[str, Any]) -> "Card":
        known = {field.name: content[field.name] for field in fields(cls) if field.name in content}
        if rungs := content.get("resolutions"):
            rungs = tuple(Rung(*(float(rung[field.name]) for field in fields(Rung))) for rung in rungs)
            known["ladder"] = Ladder(rungs, float(content["finest_mm"]))
        return cls(**known)


@dataclass(frozen=True)
class ModelFile:
    path: Path
    sha256: str
    card: Card

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def provenance(self) -> dict[str, Any]:
        validated = {"box_px": self.card.box_px, "median_score": self.card.median_score}
        return {"name": self.name, "sha256": self.sha256, **validated}


def shipped_models() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.onnx"))


def models(*files: PathLike) -> list[dict[str, Any]]:
    """The cards of these models, or of the shipped ones, with the altitudes that their resolutions mean."""
    cards = []
    for file in map(find_model, files or shipped_models()):
        card = {"confidence": file.card.confidence} | _card(file.path, file.sha256) | {"name": file.name}
        if ladder := file.card.ladder:
            ends = {"validated": ladder.rungs[0], "highest": ladder.rungs[-1]}
            card["altitudes_m"] = {name: altitudes(rung.resolution_mm) for name, rung in ends.items()}
        cards.append(card)
    return cards


def describe_card(card: dict[str, Any]) -> str:
    """One of `models`, for a person."""
    lines = [f"{card['name']}: default confidence {card['confidence']}"]
    for name, figures in card.get("figures", {}).items():
        ap50 = "" if figures["ap50"] is None else f"AP50 {figures['ap50']:.3f}, "
        lines.append(f"On {name} val: {ap50}counting error {figures['counting_error'] or 0:.1%}")
    if rungs := card.get("resolutions"):
        origin = f", an estimate from organs {card.get('organ_size_m')} m long" * card.get(
            "resolution_is_estimate", False
        )
        lines.append(
            f"Validated at {rungs[0]['resolution_mm']} mm a pixel{origin}. Usable to {rungs[-1]['resolution_mm']} mm"
        )
        best, highest = card["altitudes_m"].values()
        lines += [f"{drone}: best at {best[drone]} m or lower, at most {highest[drone]} m" for drone in best]
    return "\n  ".join([*lines, f"Trained on {card['data']}"] if "data" in card else lines)


def shipped_or_file(model: PathLike) -> Path:
    path = SHIPPED / f"{model}.onnx" if model in shipped_models() else Path(model)
    if not path.is_file() or path.suffix.lower() not in MODEL_SUFFIXES:
        raise InputError(
            f"{model} is not a model. Give an .onnx, .pt or .pth file that exists, or one of: "
            f"{', '.join(shipped_models())}."
        )
    return path


def find_model(model: PathLike) -> ModelFile:
    """A shipped model by name, or a file. Nothing is downloaded."""
    path = shipped_or_file(model)
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return ModelFile(path, digest, Card.of(_card(path, digest)))


def card_path(model: Path) -> Path:
    return model.with_suffix(".card.json")


def _card(model: Path, digest: str) -> dict[str, Any]:
    """The card beside the model or among the shipped ones that names this very file."""
    for path in (card_path(model), *SHIPPED.glob("*.card.json")):
        if not path.is_file():
            continue
        try:
            card = json.loads(path.read_bytes())
            if card["format"] > CARD_FORMAT:
                raise InputError(f"{path} was written by a newer uavphen. Update uavphen.")
            if digest in card["sha256"]:
                Card.of(card)
                return dict(card)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not a model card ({error}). Mend or remove it.") from error
    return {}
