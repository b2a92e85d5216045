"""Pure functions over text, shared by every layer above. None of them imports a heavy library up front."""
