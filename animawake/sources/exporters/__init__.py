"""Exports an entity: losslessly as JSON Lines, or as Markdown for a person to read."""
