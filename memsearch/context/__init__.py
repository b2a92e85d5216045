"""`context`: what an agent should know now. It runs at the start of every session, so this file imports nothing."""
