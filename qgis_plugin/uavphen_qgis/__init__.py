"""The QGIS plugin. It holds no algorithm: it runs the `uavphen` command in another process and shows what that says."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .plugin import Plugin

    return Plugin(iface)
