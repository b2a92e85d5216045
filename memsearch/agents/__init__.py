"""What memsearch knows of the agents that host it: their settings, their hooks, and the nightly schedule."""
