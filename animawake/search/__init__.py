"""Hybrid search: semantic, lexical and temporal. docs/search.md describes the method."""
