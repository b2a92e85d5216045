"""`doctor`: find what is wrong with memory files. `run` checks them, `fixes` mends them, `staleness` serves dream."""
