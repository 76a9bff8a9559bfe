"""The startup text: what an agent is given at the start of a session."""
