"""Runs inside QGIS. A user installs the plugin, sets up the engine, counts and corrects. What they see is recorded."""

import contextlib
import csv
import json
import os
import subprocess
import time
import traceback
from pathlib import Path

from qgis import utils
from qgis.core import QgsPointXY, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QPoint, QPointF, Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QMessageBox

FOLDER = Path(os.environ["VISIT_FOLDER"])
LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
iface, seen, ticks = utils.iface, {}, []


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting; the message bar has {messages()}"
        QTest.qWait(20)


def click(widget, at=None, mouse=LEFT):
    assert widget.isVisible()
    assert widget.isEnabled()
    QTest.mouseClick(widget, mouse, pos=at or QPoint())


def fill(file_widget, path):
    file_widget.setFilePath(str(path))


def messages():
    return [item.text() for item in iface.messageBar().items()]


def snap(name, widget=None):
    QTest.qWait(400)
    (widget or iface.mainWindow()).grab().save(str(FOLDER / f"{name}.png"))


def click_map(x, y, mouse=LEFT):
    canvas = iface.mapCanvas()
    at = canvas.getCoordinateTransform().transform(QgsPointXY(x, y))
    click(canvas.viewport(), QPoint(round(at.x()), round(at.y())), mouse)


def click_picture(picture, x, y):
    click(picture, picture.to_widget(QPointF(x, y)).toPoint())


def layer(name):
    return QgsProject.instance().mapLayersByName(name)[0]


def counts():
    return [
        len(list(layer("Organs").getFeatures())),
        *(sum(f["count"] for f in layer(n).getFeatures()) for n in ("Cells", "Plots")),
    ]


def engines_running():
    listed = subprocess.run(["ps", "-eo", "args"], capture_output=True, text=True).stdout
    return [line for line in listed.splitlines() if os.environ["XDG_DATA_HOME"] in line]


def install():
    import pyplugin_installer

    pyplugin_installer.instance().installFromZipFile(os.environ["VISIT_ZIP"])
    plugin = utils.plugins["uavphen_qgis"]
    iface.mainWindow().resize(1400, 1000)
    iface.mainWindow().findChild(QDockWidget, "Browser").hide()
    plugin.actions[0].trigger()
    iface.messageBar().clearWidgets()
    return plugin.dock


def set_up_engine(dock):
    from uavphen_qgis.engine import environment, location

    dialog = dock.engine_dialog
    seen["usable_before_setup"] = dock.tabs.isEnabled()
    click(dock.engine_button)
    snap("engine", dialog)
    fill(dialog.wheels, FOLDER / "flight")
    click(dialog.setup_button)
    wait_until(lambda: not dialog.runner.is_busy)
    click(dialog.copy_button)
    seen["failed_setup"] = [dialog.status.text(), QApplication.clipboard().text()]
    fill(dialog.wheels, "")
    click(dialog.setup_button)
    wait_until(lambda: not dialog.runner.is_busy, 1200)
    seen["setup"] = dialog.status.text()
    dialog.hide()
    wait_until(lambda: dock.tabs.isEnabled() and not dock.runner.is_busy, 10)

    stamp = location.home() / "stamp.json"
    made_from = stamp.read_text()
    stamp.write_text(json.dumps(json.loads(made_from) | {"python": "/an/older/qgis/python 3.11"}))
    seen["after_qgis_upgrade"] = location.state().name
    stamp.write_text(made_from)
    parent = {
        "PYTHONHOME": "x",
        "PYTHONPATH": "x",
        "GDAL_DATA": "x",
        "PROJ_DATA": "x",
        "PROJ_NETWORK": "ON",
        "PATH": "p",
    }
    seen["child_environment"] = environment.child_environment(parent)


def read_proxy():
    from qgis.core import QgsNetworkAccessManager
    from qgis.PyQt.QtNetwork import QNetworkProxy
    from uavphen_qgis.engine import environment

    proxy = QNetworkProxy(QNetworkProxy.ProxyType.HttpProxy, "127.0.0.1", 3128, "me", "p@ss")
    QgsNetworkAccessManager.instance().setFallbackProxyAndExcludes(proxy, [], [])
    seen["proxy"] = environment.proxy_environment()


def count(dock):
    page, idle = dock.count_page, lambda: not dock.runner.is_busy
    click(page.count_button)
    seen["no_project"] = messages()
    iface.messageBar().clearWidgets()
    fill(page.flight.project, FOLDER / "flight" / "flight.psx")
    wait_until(page.flight.summary.isVisible)
    seen["flight"] = [
        page.flight.summary.text(),
        page.flight.dsm.lineEdit().placeholderText(),
        layer("Flight outline").featureCount(),
    ]

    QTest.qWait(300)
    click(page.field.draw_button)
    for x, y in [
        (499_999.8, 3_719_999.8),
        (500_006.2, 3_719_999.8),
        (500_006.2, 3_720_004.2),
        (499_999.8, 3_720_004.2),
    ]:
        click_map(x, y)
    click_map(500_003, 3_720_002, RIGHT)
    plots = QgsProject.instance().addMapLayer(QgsVectorLayer(str(FOLDER / "flight" / "plots.geojson"), "Trial"))
    QTest.qWait(50)
    seen["plots_chosen_unasked"] = page.plots.combo.currentLayer() is not None
    page.plots.combo.setLayer(plots)
    page.plots.combo.activated.emit(page.plots.combo.currentIndex())
    page.cell.setValue(1)
    iface.messageBar().clearWidgets()

    click(page.detector.preview_button)
    wait_until(idle)
    seen["preview"] = [page.detector.caption.text()]
    snap("count")
    own_confidence = page.detector.slider.value()
    page.detector.slider.setValue(90)
    seen["preview"].append(page.detector.caption.text())
    page.detector.slider.setValue(own_confidence)

    click(page.count_button)
    wait_until(lambda: "left" in dock.runner.bar.format())
    click(dock.runner.cancel_button)
    wait_until(idle)
    seen["cancelled"] = [
        engines_running(),
        sorted(p.name for p in (FOLDER / "flight").iterdir() if "count" in p.name or p.name[0] == "."),
    ]

    fill(page.flight.dsm, FOLDER / "flight" / "truth.csv")
    click(page.count_button)
    wait_until(idle)
    seen["bad_dsm"] = messages()
    iface.messageBar().clearWidgets()
    fill(page.flight.dsm, "")

    timer = QTimer(interval=20)
    timer.timeout.connect(lambda: ticks.append(time.monotonic()))
    timer.start()
    click(page.count_button)
    wait_until(idle)
    timer.stop()
    seen["ticks_while_counting"] = len(ticks)
    group = QgsProject.instance().layerTreeRoot().children()[0]
    seen["group"] = {node.name(): node.layer().renderer().type() for node in group.children()}
    seen["counts"] = [counts()]


def correct(dock):
    page = dock.check_page

    def settle():
        wait_until(lambda: not dock.runner.is_busy)
        seen["counts"].append(counts())

    organ = min(layer("Organs").getFeatures(), key=lambda f: f.geometry().asPoint().distance(500_004.9, 3_720_002))
    place = organ.geometry().asPoint()
    iface.messageBar().clearWidgets()
    click(page.pick_button)
    click_map(place.x(), place.y())
    wait_until(lambda: not dock.runner.is_busy)
    seen["views"] = [page.views.count(), organ["views"]]
    snap("check")
    left, top, right, bottom = next(box["box"] for box in page.view["boxes"] if box["id"] == organ["id"])
    click(page.delete_button)
    settle()
    click_picture(page.picture, (left + right) / 2, (top + bottom) / 2)
    settle()
    added = next(layer("Organs").getFeatures("id < 0"))
    seen["added_m_from_the_deleted"] = added.geometry().asPoint().distance(place)
    click(page.undo_button)
    settle()
    click(page.export_button)
    wait_until(lambda: not dock.runner.is_busy)

    dock.tabs.setCurrentIndex(0)
    QTimer.singleShot(300, lambda: click(QApplication.activeModalWidget().button(QMessageBox.StandardButton.Yes)))
    click(dock.count_page.count_button)
    settle()
    seen["layers_after_recount"] = sorted(one.name() for one in QgsProject.instance().mapLayers().values())


def guided_check(dock):
    from uavphen_qgis.engine.calls import Call

    options = {"output": FOLDER / "truth_pixels.csv", "crs": "EPSG:32614"}
    Call("to-frames", [FOLDER / "flight", FOLDER / "flight" / "truth.csv"], options)(lambda *_: None, lambda: False)
    bolls = list(csv.DictReader(options["output"].read_text().splitlines()))
    page = dock.check_page
    click(page.guided_button)
    wait_until(lambda: page.guided is not None)
    for number, patch in enumerate(page.guided.patches):
        (u0, v0), (u1, v1) = patch["square"]
        for boll in (boll for boll in bolls if boll["frame"] == patch["frame"]):
            u, v = float(boll["u"]) - patch["origin"][0], float(boll["v"]) - patch["origin"][1]
            if u0 < u < u1 and v0 < v < v1:
                click_picture(page.guided.picture, u, v)
        if number == 0:
            snap("guided", page.guided)
        click(page.guided.next_button)
    wait_until(page.verdict.isVisible)
    seen["verdict"] = page.verdict.text()


def first_boxes(dock):
    box = dock.count_page.detector
    dock.tabs.setCurrentIndex(0)
    box.models.setCurrentIndex(box.models.count() - 1)
    click(box.preview_button)
    wait_until(lambda: not dock.runner.is_busy)
    QTest.qWait(100)
    QTest.mousePress(box.picture, LEFT, pos=box.picture.to_widget(QPointF(64, 128)).toPoint())
    QTest.mouseRelease(box.picture, LEFT, pos=box.picture.to_widget(QPointF(128, 256)).toPoint())
    QTest.keyClicks(box.class_name, "flower")
    fill(box.folder, FOLDER / "first")
    click(box.save_button)
    wait_until(lambda: not dock.runner.is_busy)


def toolbox(_):
    import processing
    from qgis.core import QgsProcessingException, QgsProcessingFeedback

    parameters = {
        "SOURCE": str(FOLDER / "flight" / "flight.psx"),
        "BOUNDARY": layer("Drawn field"),
        "OUTPUT": str(FOLDER / "toolbox.gpkg"),
    }
    results = processing.runAndLoadResults("uavphen:count", parameters)
    group = QgsProject.instance().layerTreeRoot().findGroup("toolbox")
    seen["toolbox"] = [results["COUNT"], [(node.name(), node.layer().renderer().type()) for node in group.children()]]
    feedback = QgsProcessingFeedback()
    with contextlib.suppress(QgsProcessingException):
        processing.run("uavphen:count", parameters | {"OVERWRITE": True}, feedback=feedback)
    seen["toolbox_on_an_open_file"] = feedback.textLog()


def open_sample(dock):
    QgsProject.instance().clear()
    iface.messageBar().clearWidgets()
    click(dock.sample_button)
    wait_until(lambda: not dock.runner.is_busy)
    seen["sample"] = [messages(), counts()]
    snap("sample")


def main():
    utils.showException = lambda *error, **_: seen.setdefault("errors", []).append(
        "".join(traceback.format_exception(*error[:3]))
    )
    try:
        dock = install()
        for step in (set_up_engine, count, correct, guided_check, first_boxes, toolbox, open_sample):
            step(dock)
        read_proxy()
        utils.unloadPlugin("uavphen_qgis")
    except BaseException:
        seen.setdefault("errors", []).append(traceback.format_exc())
        snap("failure")
    from qgis.core import QgsSettings

    QgsSettings().sync()
    (FOLDER / "visit.json").write_text(json.dumps(seen, indent=1))
    os._exit(0)


QTimer.singleShot(500, main)
