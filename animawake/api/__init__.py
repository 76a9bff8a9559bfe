"""The Python API, which every front end calls."""
