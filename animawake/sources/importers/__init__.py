"""The import pipeline: `files` finds the files, `reader` parses them with `formats`, and `importer` stores them."""
