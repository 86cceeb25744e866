"""Usage: qt_picture.py PICTURE

Draws shapes.qml with Qt Quick 3D on Vulkan."""

import os
import sys
from pathlib import Path

from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QGuiApplication
from PySide6.QtQuick import QQuickView
from stopwatch import Stopwatch

os.environ.update(QSG_RHI_BACKEND="vulkan", QSG_RENDER_LOOP="basic", QSG_RHI_DISABLE_DISK_CACHE="1")
os.environ.update(QT_DISABLE_SHADER_DISK_CACHE="1", QML_DISABLE_DISK_CACHE="1")
application = QGuiApplication([])


def draw(picture: str) -> int:
    """The view must go before the application does, so it lives in a function."""
    view, stopwatch = QQuickView(), Stopwatch("frame")

    def advance() -> None:
        if stopwatch.lap():
            view.rootObject().setProperty("turn", 3 * stopwatch.frames)
        else:
            application.exit(not view.grabWindow().save(picture))

    view.setSource(QUrl.fromLocalFile(Path(__file__).with_name("shapes.qml")))
    view.frameSwapped.connect(lambda: QTimer.singleShot(0, advance))
    view.show()
    status = application.exec()
    view.frameSwapped.disconnect()
    return status


sys.exit(draw(sys.argv[1]))
