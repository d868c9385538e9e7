"""Turn an Ultralytics network into ONNX or TorchScript. This runs apart: see `workers.py`."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from ultralytics.nn.modules import Detect, RTDETRDecoder

from uavphen.detect.networks import read_checkpoint, read_network


def export(checkpoint: Path, out: Path) -> None:
    network, side = read_checkpoint(checkpoint)
    write_onnx(network, out, side)


def trace(model: Path, out: Path, device: str, is_half: bool) -> None:
    network = read_network(model).eval()
    if not isinstance(network.model[-1], Detect):
        raise TypeError("only YOLO models run on PyTorch devices; leave out --device")
    whole = _BytesToBoxes(network, torch.float16 if is_half else torch.float32).to(device)
    with torch.no_grad(), out.open("wb") as stream:
        script = torch.jit.trace(whole, torch.zeros(2, 64, 96, 3, dtype=torch.uint8, device=device), check_trace=False)
        torch.jit.save(script, stream, {"names.json": json.dumps(list(network.names.values()))})


class _BytesToBoxes(torch.nn.Module):
    """Boxes are decoded in float32 whatever the filters run in: float16 has steps of half a pixel from 512 on."""

    def __init__(self, network: Any, kind: torch.dtype) -> None:
        super().__init__()
        head = network.model[-1]
        head.one2one_cv2 = head.one2one_cv3 = None
        network = network.fuse(verbose=False) if hasattr(network, "fuse") else network
        self.network, self._kind = network.to(kind, memory_format=torch.channels_last), kind
        head.dfl.float()
        head.training = head.dynamic = True  # so that it stops before decoding

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        found = self.network(pixels.permute(0, 3, 1, 2).to(self._kind) / 255)
        levels = [level[:, :1].float() for level in found["feats"]]
        exact = {"boxes": found["boxes"].float(), "scores": found["scores"].float(), "feats": levels}
        return self.network.model[-1]._inference(exact)


def write_onnx(network: Any, out: Path, side: int = 640, architecture: str = "") -> None:
    """Write the network with the metadata that Ultralytics' own exports carry."""
    head = network.eval().model[-1]
    is_detr = isinstance(head, RTDETRDecoder)
    if not is_detr and type(head).__name__ not in (Detect.__name__, "v10Detect"):
        raise TypeError(f"its head is {type(head).__name__}, and only box detectors can count")
    head.export, head.format, head.dynamic = True, "onnx", not is_detr
    if not is_detr:
        head.end2end = False  # the one-to-many head has no cap on boxes, and counts better
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        traced = Path(folder) / "traced.onnx"
        torch.onnx.export(
            network,
            (torch.zeros(1, 3, side, side),),
            traced,
            input_names=["images"],
            output_names=["output0"],
            dynamic_axes=None if is_detr else {"images": {2: "height", 3: "width"}, "output0": {2: "anchors"}},
            opset_version=17,
            do_constant_folding=False,  # folded weights would no longer fit float16 exactly
            dynamo=False,
        )
        model = onnx.load(traced)
    _store_as_half(model.graph)
    metadata = {
        "names": network.names,
        "imgsz": [side, side],
        "head": type(head).__name__,
        "end2end": getattr(head, "end2end", False),
        "task": "detect",
        "architecture": architecture,
    }
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, out)


def _store_as_half(graph: Any) -> None:
    """Halve the file: checkpoints hold float16 weights, so nothing is lost."""
    for weights in graph.initializer:
        values = numpy_helper.to_array(weights)
        if values.dtype == np.float32 and values.ndim == 4 and (values.astype(np.float16) == values).all():
            name = weights.name
            weights.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
