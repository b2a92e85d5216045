"""`scan`, `init` and `projects`: find, describe and register projects. `run` is the entry point."""
