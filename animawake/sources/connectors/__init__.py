"""Read-only lookups in git, GitHub and PostgreSQL, for what a memory mentions and does not explain."""
