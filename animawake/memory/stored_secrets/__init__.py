"""Finds and erases the secrets in a store, such as those that an earlier version did not recognize."""
