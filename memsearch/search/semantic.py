"""Match by meaning, with a local embedding model. Only the `semantic` extra has what the modules here import."""

import os

from memsearch.config import Config
from memsearch.errors import MemsearchError, Progress, silently
from memsearch.index.database import VECTORS_FILE
from memsearch.stores.workspace import Workspace

# A night's work on a very large memory. The next night goes on from there.
_MOST_SECONDS_AHEAD = 1800


def check_model(config: Config, *, may_download: bool = True) -> None:
    """Load the model, or raise `MemsearchError`. Call it before importing this package's modules."""
    try:
        from memsearch.search.embedding import load_encoder
    except ImportError as error:
        install = 'in a clone of memsearch, run: pip install ".[semantic]"'
        raise MemsearchError(f"semantic search needs the `semantic` extra ({error}); {install}") from error
    load_encoder(config, may_download=may_download)


def embed_ahead(workspace: Workspace, progress: Progress = silently) -> list[str]:
    """For someone who searches by meaning, embed the entries that have no vector yet. Returns warnings."""
    config = workspace.config
    if not (config.semantic or os.path.exists(os.path.join(config.folders.cache, VECTORS_FILE))):
        return []
    try:
        # One `--semantic` long ago is no reason to reach the network tonight.
        check_model(config, may_download=config.semantic)
        from memsearch.search.meaning import embed_all

        return embed_all(workspace, progress, _MOST_SECONDS_AHEAD)
    except MemsearchError as error:
        return [f"nothing was embedded ahead: {error}"] if config.semantic else []
