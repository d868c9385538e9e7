"""YOLOv10n-lite: YOLOv10n without the parts that serve large objects, for organs of up to about 100 px."""

from collections import OrderedDict
from typing import Any

from torch import nn
from ultralytics.nn.modules import Conv

# The backbone down to stride 16, the neck from there up to stride 8, and the head.
_KEPT_LAYERS = (*range(7), *range(13, 17), 23)
_BOX_FILTERS = 32


def lighten(network: Any) -> None:
    """What is left of a YOLOv10n keeps its names, and so takes a whole one's weights."""
    layers = network.model
    backbone_end, neck_start, head = layers[6], layers[13], layers[-1]
    neck_start.cv1 = Conv(backbone_end.cv2.conv.out_channels, neck_start.cv1.conv.out_channels)
    given, sides = head.cv2[0][0].conv.in_channels, head.cv2[0][-1].out_channels
    head.cv2 = nn.ModuleList([nn.Sequential(Conv(given, _BOX_FILTERS, 3), nn.Conv2d(_BOX_FILTERS, sides, 1))])
    head.cv3, head.stride, head.f, head.nl = head.cv3[:1], head.stride[:1], [-1], 1
    network.model = nn.Sequential(OrderedDict((str(number), layers[number]) for number in _KEPT_LAYERS))
