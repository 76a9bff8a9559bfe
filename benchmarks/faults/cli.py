"""Runs the parts of the fault run, and stops at the first failed assertion."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.faults import failures, harness, kills, offline, soak, year

PARTS = {
    "kills": lambda directory, arguments: kills.run_kills(directory, arguments.kills, arguments.seed),
    "failures": lambda directory, arguments: failures.run_scenarios(directory),
    "offline": lambda directory, arguments: offline.run_offline_check(directory),
    "year": lambda directory, arguments: year.simulate_year(directory, arguments.nights, arguments.seed),
    "soak": lambda directory, arguments: soak.run_soak_test(directory, arguments.minutes),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="by default, all")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    os.environ |= harness.NO_KEYRING_ENVIRONMENT
    for part in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory() as directory:
            for result in PARTS[part](Path(directory).resolve(), arguments):
                print(f"{part}: {result}", flush=True)
