"""Measures the window and the tray with 100,000 memories, on Linux.

Compares the window's start time during a dream with its start time on the demo, finds the event loop's longest stall
while scrolling and searching, and measures the idle tray. With no display, Qt renders offscreen.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum, auto
from itertools import pairwise
from pathlib import Path

from animawake import desktop
from animawake.paths import AppPaths, build_own_command, get_resource_path

ENTITY_NAME = "juniper"
MEMORY_COUNT = 100_000
LAUNCH_COUNT = 5
TRAY_WARMUP_SECONDS = 15
TRAY_IDLE_SECONDS = 60
POLL_INTERVAL_SECONDS = 0.2
QUERIES = ("database migration last week", "who owns the departure boards", "staging server port")


class Scenario(StrEnum):
    OPEN = auto()
    SCROLL_AND_SEARCH = auto()


@dataclass
class WindowMeasurement:
    startup_seconds: float = 0
    startup_cpu_seconds: float = 0
    max_stall_ms: int = 0
    max_stall_cpu_ms: int = 0  # of all threads, between two iterations of the event loop


def build_homes(output_directory: Path) -> None:
    """Create the homes `demo` and `large`; the second also has `MEMORY_COUNT` synthetic memories."""
    from animawake import Animawake
    from animawake.api.demo import replay_demo

    rng = random.Random(1)
    now = datetime.now(UTC)
    demo_lines = get_resource_path(f"demo/{ENTITY_NAME}.jsonl").read_text("utf-8").splitlines()
    words = [word for line in demo_lines for word in json.loads(line).get("text", "").split()]
    import_path = output_directory / "synthetic.jsonl"
    with import_path.open("w", encoding="utf-8") as file:
        for index in range(MEMORY_COUNT):
            memory = {
                "text": " ".join(rng.choices(words, k=rng.randint(6, 40))),
                "at": (now - timedelta(minutes=10 * index)).isoformat(),
                "kind": "trace" if index % 10 else "fact",
                "session": index // 30,
            }
            print(json.dumps(memory), file=file)
    for home_name in ("demo", "large"):
        with Animawake(output_directory / home_name) as workspace:
            list(replay_demo(workspace))
            if home_name == "large":
                workspace.entity(ENTITY_NAME).transfer.import_files(import_path)


def run_child(home_directory: Path, scenario: Scenario, launch_time: float) -> None:
    """Run the real window in this process, advance `scenario` from a timer, and print a `WindowMeasurement`."""
    home = AppPaths.from_environment(home_directory)
    with desktop.create_application(home) as app:
        from PySide6.QtCore import Qt, QTimer

        from animawake.desktop.main_window import MainWindow, run_main_window

        def run_script() -> Iterator[None]:
            [window] = [widget for widget in app.topLevelWidgets() if isinstance(widget, MainWindow)]
            # These belong to the journal, the charts and the wisdom graph.
            for name_prefix in ("See what changed", "Memories over time", "Wisdom: "):
                yield from wait_for_widget(window, name_prefix)
            measurement = WindowMeasurement(time.time() - launch_time, time.process_time())
            if scenario is Scenario.SCROLL_AND_SEARCH:
                yield from measure_stalls(scroll_and_search(window), measurement)
            print(json.dumps(asdict(measurement)), flush=True)

        def advance_script() -> None:
            try:
                next(script)
            except StopIteration:
                os._exit(0)
            except Exception:  # Qt would print it, and keep the event loop running
                traceback.print_exc()
                os._exit(1)

        script = run_script()
        timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer, timeout=advance_script)
        timer.start()
        run_main_window(app, home, is_demo=True)


def measure_stalls(script: Iterator[None], measurement: WindowMeasurement) -> Iterator[None]:
    """Run `script`, and record in `measurement` the longest interval between two of its steps."""
    wall_times = []
    cpu_times = []
    for _ in script:
        yield
        wall_times.append(time.perf_counter())
        cpu_times.append(time.process_time())
    measurement.max_stall_ms = round(1000 * max(end - start for start, end in pairwise(wall_times)))
    measurement.max_stall_cpu_ms = round(1000 * max(end - start for start, end in pairwise(cpu_times)))


def wait_seconds(seconds: float) -> Iterator[None]:
    """Yield to the event loop until `seconds` have elapsed."""
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        yield


def wait_for_widget(window, name_prefix: str) -> Iterator[None]:
    """Yield until a visible widget's accessible name starts with `name_prefix`, then return that widget."""
    from PySide6.QtWidgets import QWidget

    while True:
        for widget in window.findChildren(QWidget):
            if widget.accessibleName().startswith(name_prefix) and widget.isVisible():
                return widget
        yield from wait_seconds(0.02)


def scroll_and_search(window) -> Iterator[None]:
    from animawake.desktop.navigation import Page, Route

    yield  # so that the navigation is measured too
    window.navigate_to(Route(Page.MEMORY, ENTITY_NAME))
    search_field = yield from wait_for_widget(window, "Search")
    row_list = yield from wait_for_widget(window, "Memories")
    scroll_bar = row_list.verticalScrollBar()
    for _ in range(600):
        scroll_bar.setValue(scroll_bar.value() + 120)
        yield from wait_seconds(0.016)
    for query in QUERIES:
        for length in range(1, len(query) + 1):
            search_field.setText(query[:length])
            yield from wait_seconds(0.08)
        while window.tasks.pending_task_count:
            yield
        assert row_list.rows, f"the query {query!r} has no results"
        for index in range(10):
            row_list.setCurrentIndex(row_list.model().index(index))
            yield from wait_seconds(0.1)


def measure_window(home_directory: Path, scenario: Scenario) -> WindowMeasurement:
    command = [sys.executable, "-m", "benchmarks.window", home_directory]
    command += ["--scenario", scenario, "--launch-time", str(time.time())]
    return WindowMeasurement(**json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def measure_idle_tray(home_directory: Path) -> None:
    def read_cpu_seconds() -> float:
        return sum(int(path.read_text().split()[0]) for path in proc_directory.glob("task/*/schedstat")) / 1e9

    environment = os.environ | {"ANIMAWAKE_HOME": str(home_directory)}
    tray_process = subprocess.Popen(build_own_command("--background"), env=environment)
    proc_directory = Path(f"/proc/{tray_process.pid}")
    try:
        time.sleep(TRAY_WARMUP_SECONDS)
        initial_cpu_seconds = read_cpu_seconds()
        time.sleep(TRAY_IDLE_SECONDS)
        core_fraction = (read_cpu_seconds() - initial_cpu_seconds) / TRAY_IDLE_SECONDS
        resident_megabytes = int((proc_directory / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
        model_status = "a model" if "onnxruntime" in (proc_directory / "maps").read_text() else "no model"
        print(f"idle tray: {resident_megabytes:.0f} MB resident, {core_fraction:.2%} of a core, {model_status}")
    finally:
        tray_process.terminate()
        tray_process.wait()


def print_comparison(unit: str, demo_values: list[float], large_values: list[float]) -> None:
    demo_median = statistics.median(demo_values)
    large_median = statistics.median(large_values)
    print(
        f"{unit} to open: demo {demo_median:.2f}, {MEMORY_COUNT:,} and dreaming {large_median:.2f} "
        f"({large_median / demo_median:.2f}x)"
    )


def run_benchmark(output_directory: Path) -> None:
    from animawake import Animawake
    from animawake.dream.runs import DreamStatus

    large_home = output_directory / "large"
    if not large_home.exists():
        build_homes(output_directory)
    demo_runs = [measure_window(output_directory / "demo", Scenario.OPEN) for _ in range(LAUNCH_COUNT)]
    with Animawake(large_home) as workspace:
        dreams = workspace.entity(ENTITY_NAME).dreams
        dreams.trigger()
        try:
            while dreams.get_latest().status == DreamStatus.PENDING:
                time.sleep(POLL_INTERVAL_SECONDS)
            large_runs = [measure_window(large_home, Scenario.OPEN) for _ in range(LAUNCH_COUNT)]
            interactive_run = measure_window(large_home, Scenario.SCROLL_AND_SEARCH)
            assert dreams.get_latest().is_active, "the dream finished before the measurements did"
        finally:
            dreams.cancel()
        while dreams.get_latest().is_active:
            time.sleep(POLL_INTERVAL_SECONDS)
    print_comparison("seconds", [run.startup_seconds for run in demo_runs], [run.startup_seconds for run in large_runs])
    print_comparison(
        "CPU seconds", [run.startup_cpu_seconds for run in demo_runs], [run.startup_cpu_seconds for run in large_runs]
    )
    print(
        f"longest stall in scroll and search: {interactive_run.max_stall_ms} ms "
        f"(most CPU time in one, on all threads: {interactive_run.max_stall_cpu_ms} ms)"
    )
    measure_idle_tray(large_home)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks window", description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path, help="where to keep the two homes for another run")
    # Only a child process gets these, and its `directory` is one home.
    parser.add_argument("--scenario", type=Scenario, help=argparse.SUPPRESS)
    parser.add_argument("--launch-time", type=float, help=argparse.SUPPRESS)
    arguments = parser.parse_args(sys.argv[1:])
    if not desktop.has_display():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    if arguments.scenario:
        run_child(arguments.directory, arguments.scenario, arguments.launch_time)
        return
    with tempfile.TemporaryDirectory() as temporary_directory:
        output_directory = arguments.directory or Path(temporary_directory)
        output_directory.mkdir(exist_ok=True)
        run_benchmark(output_directory)


if __name__ == "__main__":
    main()
