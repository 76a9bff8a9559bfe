"""Files and outside sources: importers, exporters, notes directories and connectors."""
