"""The Python and the environment variables that child processes get."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from qgis.core import QgsNetworkAccessManager
from qgis.PyQt.QtNetwork import QNetworkProxy

# These point at QGIS's own libraries and data, which the engine's versions cannot use.
_QGIS_OWN = ("PYTHON", "GDAL_", "PROJ_", "GEOTIFF_", "CPL_", "OGR_", "QT_", "QGIS_", "VIRTUAL_ENV", "__PYVENV")


def child_environment(parent: Mapping[str, str] = os.environ) -> dict[str, str]:
    kept = {name: value for name, value in parent.items() if not name.upper().startswith(_QGIS_OWN)}
    return {**kept, "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "PROJ_NETWORK": "OFF"}


def proxy_environment() -> dict[str, str]:
    """QGIS's proxy, as pip reads it. Without one, pip follows the system's settings as QGIS does."""
    proxy = QgsNetworkAccessManager.instance().fallbackProxy()
    if proxy.type() in (QNetworkProxy.ProxyType.NoProxy, QNetworkProxy.ProxyType.DefaultProxy) or not proxy.hostName():
        return {}
    scheme = "socks5" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@" if proxy.user() else ""
    return {"PIP_PROXY": f"{scheme}://{login}{proxy.hostName()}:{proxy.port()}"}


def qgis_python() -> Path | None:
    """The interpreter that QGIS embeds. On Windows and macOS `sys.executable` is QGIS itself."""
    prefix, beside = Path(sys.base_prefix), Path(sys.executable).parent
    name = "python{}.{}".format(*sys.version_info)
    candidates = prefix / "python.exe", prefix / "bin" / name, beside / "bin" / name, beside / name, beside / "python"
    return next(filter(Path.is_file, candidates), None)
