"""The requests that a dream makes to the language model, and the validation of each response."""
