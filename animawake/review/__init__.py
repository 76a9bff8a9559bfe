"""Proposals: their policy, a person's decisions on them, their history and undo."""
