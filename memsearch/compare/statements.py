"""Until `add` imports it from its new home."""

from memsearch.compare.wording import wording

__all__ = ["wording"]
