"""Where each tool keeps its memory, and which files are there now."""
