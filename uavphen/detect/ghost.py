"""YOLOv8-G: YOLOv8-m made light for small computers: a GhostNetV2 backbone, a narrow neck and channel attention."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional
from ultralytics.nn.modules import SPPF, C2f, Conv, Detect

BACKBONE = "ghostnetv2_100"
_NECK = (64, 160, 352)  # channels at strides 8, 16 and 32; YOLOv8-m has 192, 384 and 576
_DEPTH = 2


class ChannelAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = max(channels // 4, 16)
        self.weigh = nn.Sequential(
            nn.Linear(channels, narrow), nn.ReLU(), nn.Linear(narrow, channels), nn.Hardsigmoid()
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + features * self.weigh(features.mean((2, 3)))[..., None, None]


class Backbone(nn.Module):
    """timm's GhostNetV2 without its classifier, tapped at the last block of each stride."""

    channels = (40, 112, 960)
    _TAPS = (4, 6, 9)

    def __init__(self) -> None:
        super().__init__()
        import timm  # here, since it takes a second

        whole = timm.create_model(BACKBONE)
        self.conv_stem, self.bn1, self.act1, self.blocks = whole.conv_stem, whole.bn1, whole.act1, whole.blocks

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        levels = [self.act1(self.bn1(self.conv_stem(images)))]
        for block in self.blocks:
            levels.append(block(levels[-1]))
        return [levels[tap + 1] for tap in self._TAPS]


class Neck(nn.Module):
    """YOLOv8's path from coarse to fine and back."""

    def __init__(self, given: tuple[int, ...]) -> None:
        super().__init__()
        fine, middle, coarse = _NECK
        self.pool = SPPF(given[2], coarse)
        self.up = nn.ModuleList([C2f(coarse + given[1], middle, _DEPTH), C2f(middle + given[0], fine, _DEPTH)])
        self.halve = nn.ModuleList([Conv(fine, fine, 3, 2), Conv(middle, middle, 3, 2)])
        self.down = nn.ModuleList([C2f(fine + middle, middle, _DEPTH), C2f(middle + coarse, coarse, _DEPTH)])
        self.attend = nn.ModuleList(map(ChannelAttention, _NECK))

    def forward(self, given: list[torch.Tensor]) -> list[torch.Tensor]:
        coarse = self.pool(given[2])
        middle = self.up[0](torch.cat([functional.interpolate(coarse, scale_factor=2), given[1]], 1))
        fine = self.up[1](torch.cat([functional.interpolate(middle, scale_factor=2), given[0]], 1))
        middle = self.down[0](torch.cat([self.halve[0](fine), middle], 1))
        coarse = self.down[1](torch.cat([self.halve[1](middle), coarse], 1))
        return [attend(level) for attend, level in zip(self.attend, (fine, middle, coarse), strict=True)]


class YoloG(nn.Module):
    """It has what Ultralytics' loss and our export look for: `model`, which ends in the head."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        head = Detect(classes, ch=_NECK)
        head.stride = torch.tensor([8.0, 16.0, 32.0])
        head.bias_init()
        self.model = nn.Sequential(Backbone(), Neck(Backbone.channels), head)

    def forward(self, images: torch.Tensor) -> Any:
        return self.model(images)
