"""Runs one benchmark. `python -m benchmarks NAME --help` lists its options."""

import importlib
import sys

BENCHMARKS = {
    "convert": ("convert", "Convert LoCoMo's and REALTALK's published files into labelled conversations."),
    "recall": ("recall", "Recall@10 on labelled conversations."),
    "speed": ("speed", "Import, search and write times over MCP, and how they scale."),
    "fit-ranking": ("fit_ranking", "Fit and cross-validate the weights of search."),
    "pairs": ("pairs", "Duplicates and conflicts."),
    "fit-conflicts": ("fit_conflicts", "Fit and cross-validate the weights of the conflict classifier."),
    "wisdom": ("wisdom", "How insights are grouped into wisdom."),
    "redaction": ("redaction", "Leak and false-redaction rates."),
    "big-import": ("big_import", "Time and memory of importing a large chat export."),
    "notes": ("notes", "Reading and repairing a notes directory."),
    "window": ("window", "The window's start time and longest stall, and the idle tray."),
    "server": ("server", "The server's nightly pass, and sync."),
    "faults": ("faults.cli", "Kills, failures, offline operation, a soak test and a simulated year."),
}


def main():
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name not in BENCHMARKS:
        print(__doc__, end="\n\n")
        for benchmark_name, (_, description) in BENCHMARKS.items():
            print(f"  {benchmark_name:15}{description}")
        sys.exit(None if name in ("-h", "--help") else f"\nThere is no benchmark named {name!r}.")
    del sys.argv[1]
    module_name, _ = BENCHMARKS[name]
    importlib.import_module(f"benchmarks.{module_name}").main()


if __name__ == "__main__":
    main()
