"""Exchanges change log entries between a device and a server."""
