"""The `uavphen` command."""

import gc
import io
import os
import signal
import sys

import click

from uavphen import __version__
from uavphen.cli import checking, counting, geometry, learning, maize, wheat


@click.group(
    commands=[
        one
        for module in (checking, counting, geometry, learning, maize, wheat)
        for one in vars(module).values()
        if isinstance(one, click.Command)
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(__version__, prog_name="uavphen")
def cli() -> None:
    """Find crop organs on a drone survey's raw frames, place each once on the map, and count them."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on the cores that detect
    gc.set_threshold(200_000)  # importing the GIS libraries otherwise spends a third of its time collecting
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]  # slow to import, and never used
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl+C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a console that lacks a letter must not fail a finished count
    try:
        cli()
    finally:
        gc.freeze()  # nothing needs collecting on the way out
