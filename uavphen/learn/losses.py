"""Each family of networks' loss on a batch."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional
from torchvision.ops import box_convert
from ultralytics.cfg import get_cfg
from ultralytics.utils.loss import v8DetectionLoss

from uavphen.detect.architectures import GHOST, RT_DETR, TORCHVISION

Targets = dict[str, torch.Tensor]  # a row a box: batch_idx, cls, and bboxes as centre and size in shares of the image
Loss = Callable[[torch.Tensor, Targets], torch.Tensor]
_FOCAL_GAMMA = 1.5
_LEAST_BOX_PX = 16  # smaller boxes are taught to as many cells as this one, also where the head has one level


def loss_of(network: Any, architecture: str) -> Loss:
    """The loss takes images (n, 3, height, width) from 0 to 1. The network runs in bf16 where that is faster."""
    if architecture in TORCHVISION:
        return lambda images, targets: _torchvision_loss(network, images, targets)
    if architecture in RT_DETR:
        return lambda images, targets: _detr_loss(network, images, targets)
    network.args = get_cfg()
    criterion = v8DetectionLoss(network)
    criterion.assigner.stride_val = _LEAST_BOX_PX
    if architecture == GHOST:
        criterion.bce = _focal

    def loss(images: torch.Tensor, targets: Targets) -> torch.Tensor:
        with _fast(images.device):
            found = network(images)
        return criterion(found | {name: found[name].float() for name in ("boxes", "scores")}, targets)[0].sum()

    return loss


def _fast(device: torch.device) -> Any:
    has_bf16 = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bf16)


def _focal(logits: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """Focal loss, for targets anywhere from 0 to 1."""
    weights = (wanted - logits.sigmoid()).abs().clamp(min=1e-6) ** _FOCAL_GAMMA
    return weights * functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")


def _detr_loss(network: Any, images: torch.Tensor, targets: Targets) -> torch.Tensor:
    owners = targets["batch_idx"].long()
    groups = owners.bincount(minlength=len(images)).tolist()
    with _fast(images.device):
        found = network.predict(
            images, batch=targets | {"batch_idx": owners, "cls": targets["cls"].long(), "gt_groups": groups}
        )
    exact = [part.float() if torch.is_tensor(part) else part for part in found]
    return network.loss(targets | {"img": images}, exact)[0]


def _torchvision_loss(network: Any, images: torch.Tensor, targets: Targets) -> torch.Tensor:
    corners, classes = box_convert(targets["bboxes"], "cxcywh", "xyxy") * images.shape[-1], targets["cls"].long() + 1
    owned = (targets["batch_idx"] == index for index in range(len(images)))
    with _fast(images.device):
        return sum(network(list(images), [{"boxes": corners[own], "labels": classes[own]} for own in owned]).values())
