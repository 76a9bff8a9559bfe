"""This machine's dream schedule, its dream worker, and its link to a server."""
