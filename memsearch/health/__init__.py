"""`doctor`: find what is wrong with memory files. `run` checks them, and `fixes` mends them."""
