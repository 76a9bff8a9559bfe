"""The optional language model: its engines, its budgets, and requests for structured responses."""
