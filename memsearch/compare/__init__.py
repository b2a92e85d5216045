"""The only code that judges two entries."""
