"""Benchmarks and the fault run: `python -m benchmarks NAME`. docs/benchmarks.md has their methods and figures."""
