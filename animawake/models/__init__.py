"""The embedder, the NLI model and the language model client."""
