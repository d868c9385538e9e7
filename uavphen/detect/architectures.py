"""The names of the networks that can be trained. This module is light, so that the command line can list them."""

YOLO = (*(f"yolov8{size}" for size in "nsmlx"), *(f"yolov10{size}" for size in "nsmblx"))
LITE = "yolov10n-lite"
GHOST = "yolov8-g"
RT_DETR = ("rtdetr-l", "rtdetr-x")
TORCHVISION = {  # each with its backbone
    "faster-rcnn-resnet50": "resnet50",
    "faster-rcnn-resnet101": "resnet101",
    "faster-rcnn-resnext101": "resnext101_32x8d",
    "retinanet": "resnet50",
}
ARCHITECTURES = (*YOLO, LITE, GHOST, *RT_DETR, *TORCHVISION)
DEFAULT = "yolov10n"
