"""What a project is, which ones the user registered, and whose they are."""
