"""What version 0.1.0 made of a file. Its memory ids derive from that, so nothing here may change behavior."""
