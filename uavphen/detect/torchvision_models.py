"""torchvision's detectors, and the .pth files in which uavphen keeps them."""

import pickle
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torchvision.models.detection import FasterRCNN, RetinaNet
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.resnet import Bottleneck
from torchvision.ops.feature_pyramid_network import LastLevelP6P7

from uavphen.detect.architectures import TORCHVISION
from uavphen.errors import InputError

_FORMAT = 1
_MOST_BOXES = 2000  # torchvision's own 100 would cut off a dense tile
_ANCHOR_PX = (12, 24, 48, 96, 192)  # organs are smaller than the objects that its own anchors suit


def build(architecture: str, classes: list[str]) -> Any:
    """With random weights. Class 0 is the background."""
    is_retinanet = architecture == "retinanet"
    levels = {"returned_layers": [2, 3, 4], "extra_blocks": LastLevelP6P7(256, 256)} if is_retinanet else {}
    backbone = resnet_fpn_backbone(
        backbone_name=TORCHVISION[architecture], weights=None, norm_layer=nn.BatchNorm2d, trainable_layers=5, **levels
    )
    for block in backbone.modules():
        if isinstance(block, Bottleneck):  # each starts as an identity, or deep backbones hardly begin to learn
            nn.init.zeros_(block.bn3.weight)
    sizes = [(side, round(1.26 * side), round(1.59 * side)) if is_retinanet else (side,) for side in _ANCHOR_PX]
    anchors = AnchorGenerator(tuple(sizes), ((0.5, 1.0, 2.0),) * len(sizes))
    if is_retinanet:
        limits = {"detections_per_img": _MOST_BOXES, "topk_candidates": 2 * _MOST_BOXES, "score_thresh": 0.01}
        network = RetinaNet(backbone, len(classes) + 1, anchor_generator=anchors, **limits)
    else:
        limits = {"box_detections_per_img": _MOST_BOXES, "box_score_thresh": 0.01, "box_batch_size_per_image": 256}
        network = FasterRCNN(backbone, len(classes) + 1, rpn_anchor_generator=anchors, **limits)
    network.transform.resize = _as_they_are  # it would enlarge every image to 800 px
    network.names = dict(enumerate(classes))
    return network


def save(network: Any, architecture: str, path: Path) -> None:
    facts = {"uavphen_format": _FORMAT, "architecture": architecture, "classes": list(network.names.values())}
    with path.open("wb") as stream:
        torch.save(facts | {"weights": network.state_dict()}, stream)


def load(path: Path) -> Any:
    try:
        saved = torch.load(path, "cpu", weights_only=True)
        if saved["uavphen_format"] > _FORMAT:
            raise InputError(f"{path} was written by a newer uavphen. Update uavphen.")
        network = build(saved["architecture"], saved["classes"])
        network.load_state_dict(saved["weights"])
    except (pickle.UnpicklingError, RuntimeError, LookupError, TypeError, EOFError) as error:
        raise InputError(f"{path} is not a .pth file that `uavphen train` wrote.") from error
    return network


def through_sahi(path: Path, device: str) -> Any:
    from sahi.models.torchvision import TorchVisionDetectionModel

    network = load(path).requires_grad_(False)
    names = {"0": "background"} | {str(number + 1): name for number, name in network.names.items()}
    return TorchVisionDetectionModel(model=network, device=device, category_mapping=names)


def _as_they_are(image: torch.Tensor, target: Any = None) -> tuple[torch.Tensor, Any]:
    return image, target
