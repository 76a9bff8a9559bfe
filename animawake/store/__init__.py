"""The database: its tables, the reads of one entity, and the single write path."""
