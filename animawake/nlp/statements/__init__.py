"""Compares two statements: equivalent, conflicting or compatible. Uses grammar rules, embeddings and an NLI model."""
