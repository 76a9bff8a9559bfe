"""The dream engine: its queue, its runner and its steps."""
