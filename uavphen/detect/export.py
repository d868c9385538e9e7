"""Turn an Ultralytics checkpoint into ONNX: `python export.py CHECKPOINT.pt OUT.onnx`.

`checkpoints.py` runs this in a process of its own, so that torch never loads into a count and
Ultralytics' settings and analytics never touch the user's.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from ultralytics.nn.modules import Detect, RTDETRDecoder
from ultralytics.nn.tasks import torch_safe_load


def export(checkpoint: Path, out: Path) -> None:
    """Write the network with the metadata that Ultralytics' own exports carry."""
    saved, _ = torch_safe_load(str(checkpoint), safe_only=True)
    network = (saved.get("ema") or saved["model"]).float().eval()
    head = network.model[-1]
    side = int(np.max(saved.get("train_args", {}).get("imgsz", 640)))
    is_detr = isinstance(head, RTDETRDecoder)
    if not is_detr and type(head).__name__ not in (Detect.__name__, "v10Detect"):
        raise SystemExit(f"its head is {type(head).__name__}, and only box detectors can count")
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


if __name__ == "__main__":
    try:
        export(Path(sys.argv[1]), Path(sys.argv[2]))
    except Exception as error:  # the caller shows the last line
        raise SystemExit(" ".join(str(error).split())) from error
