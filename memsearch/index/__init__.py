"""The SQLite index. It is a cache: it holds what files say, never whose they are, and may be deleted at any time."""
