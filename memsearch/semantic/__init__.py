"""Match by meaning, with a local embedding model. Only the `semantic` extra has what these modules import.

`files` finds a model, `encoder` runs it, `vectors` caches what it says of each entry, and `meaning` compares those with
a query. `load_encoder(config).encode(texts)` gives unit vectors.
"""

from memsearch.errors import MemsearchError

try:
    from memsearch.semantic.encoder import load_encoder
    from memsearch.semantic.meaning import similarities
except ImportError as error:
    raise MemsearchError(
        f'semantic search needs the `semantic` extra ({error}); in a clone of memsearch, run: pip install ".[semantic]"'
    ) from error

__all__ = ["load_encoder", "similarities"]
