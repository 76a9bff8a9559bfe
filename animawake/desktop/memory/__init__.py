"""The Memory tab: browsing, editing, importing and exporting an entity's memories."""
