"""The memory cycle: read at the start (`briefing`), write what is learned (`adding`), and persist (`persisting`).

`context` runs at the start of every session and must load little, so this file imports nothing.
"""
