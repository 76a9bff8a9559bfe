"""The reusable widgets that the pages are built from."""
