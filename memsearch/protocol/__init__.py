"""The memory cycle: read at the start (`briefing`), write what is learned (`adding`), persist at the end (`sessions`).

`context` runs at the start of every session and must load little, so this file imports nothing.
"""
