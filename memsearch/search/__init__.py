"""Answer a query from the index. `query` is the entry point."""
