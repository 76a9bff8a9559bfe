"""The subjects that memories mention, and the relations between them.

A dream extracts each memory's mentions (`extraction`) and stores them (`annotations`). The graph is built from those
on demand (`subject_graph`), so it reflects every edit, forget and sync, in whatever order they happened.
"""
