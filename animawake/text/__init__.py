"""Text handling with no knowledge of memories: decoding, formatting, sentences, redaction and sanitization."""
