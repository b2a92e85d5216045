"""How each tool writes its memory, where a new entry goes, and how much of a file the tool loads."""
