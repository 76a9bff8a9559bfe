"""The optional server: its HTTP API, its nightly schedule and its workers."""
