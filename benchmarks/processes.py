"""Runs animawake as a child process, and measures its cost. Unix only."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass

from animawake.paths import build_own_command


@dataclass(frozen=True)
class CommandResult:
    output: object  # parsed JSON
    seconds: float
    cpu_seconds: float
    peak_mb: int


def build_environment(home):
    return {**os.environ, "ANIMAWAKE_HOME": str(home)}


def start_command(home, *arguments, **options):
    return subprocess.Popen(build_own_command(*map(str, arguments)), env=build_environment(home), text=True, **options)


def get_peak_mb(resource_usage):
    return resource_usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def wait_for_usage(process):
    """Reap `process`, and return its CPU seconds and its peak memory in MB."""
    _, status, resource_usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return round(resource_usage.ru_utime + resource_usage.ru_stime, 1), get_peak_mb(resource_usage)


def measure_command(home, *arguments, program=None):
    """Run `animawake ARGUMENTS --json`, or those arguments on the command line `program`."""
    command = [*(program or build_own_command()), *map(str, arguments), "--json"]
    start_time = time.perf_counter()
    with subprocess.Popen(command, env=build_environment(home), stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        cpu_seconds, peak_mb = wait_for_usage(process)
    if process.returncode:
        raise SystemExit(f"{arguments} exited with {process.returncode}: {output[:2000]}")
    return CommandResult(json.loads(output), time.perf_counter() - start_time, cpu_seconds, peak_mb)
