"""Renders window.png for the README from the demo: `python docs/images/screenshot.py`. It needs no display."""

import os
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication

from animawake import Animawake, clock
from animawake.api.demo import replay_demo
from animawake.desktop import theme
from animawake.desktop.main_window import MainWindow
from animawake.desktop.tasks import TaskRunner

OUTPUT_PATH = Path(__file__).with_name("window.png")
POLL_INTERVAL_SECONDS = 0.02
REQUIRED_IDLE_POLLS = 25


def wait_until_idle(app: QApplication, tasks: TaskRunner) -> None:
    """Process events until no task has been pending for `REQUIRED_IDLE_POLLS` consecutive polls."""
    idle_poll_count = 0
    while idle_poll_count < REQUIRED_IDLE_POLLS:
        app.processEvents()
        time.sleep(POLL_INTERVAL_SECONDS)
        idle_poll_count = 0 if tasks.pending_task_count else idle_poll_count + 1


def main() -> None:
    os.environ |= {"QT_QPA_PLATFORM": "offscreen", "QT_SCALE_FACTOR": "1.2"}
    app = QApplication([])
    app.setFont(QFont("Inter", 10))  # Qt falls back to the system font if it isn't installed
    theme.follow_system_theme(app)
    morning = clock.get_night_start(clock.get_night(clock.now())) + timedelta(hours=5)
    with tempfile.TemporaryDirectory() as home, clock.override_time(morning), Animawake(home) as workspace:
        list(replay_demo(workspace))
        with closing(TaskRunner(workspace, poll_interval_seconds=60)) as tasks:
            window = MainWindow(tasks, app.quit)
            window.resize(1320, 1085)
            window.show()
            wait_until_idle(app, tasks)
            window.grab().save(str(OUTPUT_PATH), quality=0)


if __name__ == "__main__":
    main()
