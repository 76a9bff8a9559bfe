"""The fault run. Everything happens in scratch homes, and on the loopback interface."""
