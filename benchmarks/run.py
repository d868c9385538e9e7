"""`python benchmarks/run.py [accuracy scale pixels commands models wheat maize cuda]` prints the docs' tables."""

import compileall
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import detectors
import gpu
import quadrats
import rows
from commands import on_flights, on_images
from harness import CHECKPOINT, LABELS, Run, flight, ours, published, python

import uavphen

RENDERED = "--texture data/labels/cotton-bolls/val --dsm-low 0.15"
OTHER_RENDERED = f"{RENDERED} --seed 11 --size 36 --heading 63 --overlap 0.8 0.7 --slope 0.05"
LOW = "--density 10 --dsm-low 0.3"
ACCURACY = [
    ("--density 10 --scatter 0 --jitter 0", ""),
    (LOW, ""),
    (LOW, "--views 4"),
    ("--density 30 --dsm-low 0.3 --wind 0.01 --miss 0.1 --false 0.05", "--views 4"),
    ("--density 30 --trial 0.5", ""),
    ("--density 30 --trial 1.5 --wind 0.01 --miss 0.1 --false 0.05", ""),
    ("--density 300 --trial 0.5 --wind 0.01 --miss 0.1 --false 0.05 --size 11", ""),
    ("--density 500 --trial 0.3 --wind 0.03 --size 8", ""),
    (LOW, "--views 4 --altitude 12.5"),
    ("--density 0.1 --dsm-low 0.3", ""),
    ("--density 150 --dsm-low 0.3 --size 12", ""),
    (f"{LOW} --rows 0.76", ""),
    (f"{LOW} --overlap 0.6 0.6", ""),
    (f"{LOW} --slope 0.15", ""),
]
SEEDS_AND_HEADINGS = [(101, 0), (102, 57), (103, 248)]


def accuracy() -> None:
    """The worst of three flights."""
    print("| Flight | Options | Count error | F1 | xy RMS | Median z error | Plots: RMS, worst |\n" + "|---" * 7 + "|")
    for options, ours_options in ACCURACY:
        flights = [flight(f"{options} --seed {seed} --heading {heading}") for seed, heading in SEEDS_AND_HEADINGS]
        scores = [ours(folder, *ours_options.split()).score for folder in flights]
        worst = {name: max((score[name] for score in scores), key=abs) for name in scores[0]}
        plots = f"{worst['plot_rms_pct']:.2f}%, {worst['plot_worst_pct']:.1f}%" if "plot_rms_pct" in worst else ""
        print(
            f"| `{options}` | {ours_options and f'`{ours_options}`'} | {worst['count_error_pct']:+.2f}% "
            f"| {min(score['f1'] for score in scores):.4f} | {worst['xy_rmse_mm']:.1f} mm "
            f"| {worst['z_median_error_mm']:.1f} mm | {plots} |"
        )


def scale() -> None:
    hectare = flight("--size 103 --dsm-low 0.15 --seed 3")
    dense, ten = (flight(f"--size {size} --density 10 --seed 4") for size in (101, 320))
    _heading()
    _row("1 ha, published method, 1 m cells", published(hectare, "--cell", 1))
    _row("1 ha, `--cell 0.5`", ours(hectare, "--cell", 0.5))
    _row("1 ha, 10 per m²", ours(dense))
    _row("1 ha, 10 per m², `--views 4`", ours(dense, "--views", 4))
    _row("10 ha, 10 per m²", ours(ten))
    print(f"`uavphen --help`: {min(python('-m', 'uavphen', '--help')[0] for _ in range(3)):.2f} s")


def pixels() -> None:
    rendered = flight(RENDERED)
    lower_dsm = flight("--dsm-low 0.45") / "dsm.tif"  # one seed, so one canopy
    _heading()
    _row("Published method", published(rendered, "--model", CHECKPOINT, radius=0.05))
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(CHECKPOINT, folder)
        python("-c", f"from ultralytics import YOLO; YOLO({copy!r}).export(format='openvino')")
        exported = Path(folder, "cotton-bolls_openvino_model")
        _in_turn(rendered, exported, "")
        with mock.patch.dict(os.environ, ONEDNN_MAX_CPU_ISA="AVX2", OV_CPU_MAX_ISA="AVX2"):
            _in_turn(rendered, exported, ", held to AVX2")
        _in_turn(flight(OTHER_RENDERED), exported, ", on another flight")
    _row("`--precision f32`", ours(rendered, "--precision", "f32", radius=0.05))
    ours(rendered, "--model", CHECKPOINT)  # it is converted on its first use
    _row("The peer's checkpoint, without a card", ours(rendered, "--model", CHECKPOINT, radius=0.05))
    _row("The same, `--precision bf16`", ours(rendered, "--model", CHECKPOINT, "--precision", "bf16", radius=0.05))
    _row("DSM 0.3 m lower", ours(rendered, "--dsm", lower_dsm, radius=0.05))
    _row("No DSM, `--altitude 12.5`", ours(rendered, "--altitude", 12.5, radius=0.05))
    _row("`--views 4`", ours(rendered, "--views", 4, radius=0.05))
    _row("The orthomosaic", ours(rendered, radius=0.05, source="ortho.tif"))


def _in_turn(rendered: Path, exported: Path, condition: str) -> None:
    """The median of three runs each, which alternate because a machine's speed drifts."""
    tuned = partial(published, rendered, "--model", exported, "--crop", radius=0.05)
    turns = [(tuned(), ours(rendered, radius=0.05)) for _ in range(3)]
    for name, runs in zip(("The best tuning", "uavphen"), zip(*turns, strict=True), strict=True):
        _row(name + condition, sorted(runs, key=lambda one: one.seconds)[1])


def commands() -> None:
    _table(on_flights())
    print()
    _table(on_images())


def models() -> None:
    _table(detectors.scores())


def wheat() -> None:
    _table(quadrats.scores(LABELS))


def maize() -> None:
    _table(rows.scores(LABELS))
    print()
    _table(rows.speeds(LABELS))


def cuda() -> None:
    import torch

    if torch.cuda.is_available():
        _table(gpu.scores(flight(RENDERED) / "images"))
    else:
        print("There is no CUDA device to measure.")


def _table(lines: Iterable[dict[str, Any]]) -> None:
    for number, line in enumerate(lines):
        if number == 0:
            print("| " + " | ".join(line) + " |\n" + "|---" * len(line) + "|")
        print("| " + " | ".join(map(str, line.values())) + " |", flush=True)


def _heading() -> None:
    print("| Run | Seconds | Peak GB | Organs | Count error | F1 |\n" + "|---" * 6 + "|")


def _row(name: str, run: Run) -> None:
    score = run.score
    print(
        f"| {name} | {run.seconds:.1f} | {run.gigabytes:.2f} | {score['counted']:,.0f} "
        f"| {score['count_error_pct']:+.2f}% | {score['f1']:.3f} |",
        flush=True,
    )


if __name__ == "__main__":
    compileall.compile_dir(Path(uavphen.__file__).parent, quiet=1)  # as an installed copy is
    for benchmark in (accuracy, scale, pixels, commands, models, wheat, maize, cuda):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            benchmark()
            print()
