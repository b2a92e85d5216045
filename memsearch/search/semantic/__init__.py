"""Match by meaning, with a local embedding model. Only the `semantic` extra has what these modules import."""

from memsearch.errors import MemsearchError

try:
    from memsearch.search.semantic.meaning import similarities
    from memsearch.search.semantic.model import load_encoder
except ImportError as error:
    raise MemsearchError(
        f'semantic search needs the `semantic` extra ({error}); in a clone of memsearch, run: pip install ".[semantic]"'
    ) from error

__all__ = ["load_encoder", "similarities"]
