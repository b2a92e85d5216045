"""dream: which entries of a project meet, and what merging, marking and keeping do to its files."""
