"""The plugin's icon and translations."""

from pathlib import Path

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QCoreApplication, QTranslator
from qgis.PyQt.QtGui import QIcon

FOLDER = Path(__file__).parent


def icon() -> QIcon:
    return QIcon(str(FOLDER / "icon.svg"))


def tr(text: str) -> str:
    return QCoreApplication.translate("@default", text)  # the context in which pylupdate files a plain tr()


def install_translation() -> QTranslator:
    """From `i18n/uavphen_LOCALE.qm`, if there is one. The caller keeps the translator alive."""
    translator = QTranslator()
    if translator.load(f"uavphen_{QgsApplication.locale()}", str(FOLDER / "i18n")):
        QCoreApplication.installTranslator(translator)
    return translator
