"""Directories of Markdown notes: mirrors them as memories, lints them, and repairs those that opt in."""
