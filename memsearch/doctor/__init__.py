"""`doctor`: find what is wrong with memory files, and say how to fix it. `run` is the entry point."""
