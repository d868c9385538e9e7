"""YOLOv10n-lite: YOLOv10n with its finest output alone, which is the one that finds small organs."""

from collections import OrderedDict
from typing import Any

from torch import nn
from ultralytics.nn.modules import Conv

_FINEST_LAYER = 16  # those after it serve only the coarser outputs
_BOX_FILTERS = 32
_FIRST_REACH = 2.0  # of an untrained box on each side, in cells


def lighten(network: Any) -> None:
    """What is left keeps its names, and so takes a whole YOLOv10n's weights. Only the box filters are new."""
    layers, head = list(network.model.named_children()), network.model[-1]
    first, sides = Conv(head.cv2[0][0].conv.in_channels, _BOX_FILTERS, 3), nn.Conv2d(_BOX_FILTERS, 4, 1)
    nn.init.constant_(sides.get_parameter("bias"), _FIRST_REACH)
    head.cv2 = nn.ModuleList([nn.Sequential(first, Conv(_BOX_FILTERS, _BOX_FILTERS, 3), sides)])
    head.reg_max, head.dfl, head.no = 1, nn.Identity(), 4 + head.nc  # each side is one number, not a distribution
    head.cv3, head.stride, head.f, head.nl = head.cv3[:1], head.stride[:1], [-1], 1
    network.model = nn.Sequential(OrderedDict([*layers[: _FINEST_LAYER + 1], layers[-1]]))
    for layer in list(network.modules()):
        if isinstance(layer, Conv) and isinstance(layer.act, nn.SiLU):
            layer.act = nn.Hardswish()  # nearly the same curve; SiLU's exponential takes a sixth of the time on a CPU
