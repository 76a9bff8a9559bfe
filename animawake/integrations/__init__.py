"""Connects agent clients to the product: their configuration files, the hooks, and diagnostics."""
