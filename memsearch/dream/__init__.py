"""`dream`: merge repeated entries and tidy each store. `run` is the entry point."""
