"""Find what is wrong with memory files, and say how to fix it. Nothing here writes.

`findings` names each kind and its severity. The other modules hold the checks, and `checkup` runs them all.
"""
