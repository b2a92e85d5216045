"""Search, merge and share the Markdown memory that coding agents write.

`__all__` is the whole public API. Its names load on first use, so the command line pays only for what it runs.
"""

# Nothing is imported here: under `python -m`, it would be looked for in the current folder first.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from memsearch.errors import MemsearchError
    from memsearch.memory import Memory
    from memsearch.model import DistillReport, DreamReport, Entry, Group, Result, SyncReport

__version__ = "0.1.0"
__all__ = ["DistillReport", "DreamReport", "Entry", "Group", "Memory", "MemsearchError", "Result", "SyncReport"]

_MODULES = {"Memory": "memory", "MemsearchError": "errors"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'memsearch' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"memsearch.{_MODULES.get(name, 'model')}"), name)
