"""`distill`: promote what several projects learned separately to global memory. `run` is the entry point."""
