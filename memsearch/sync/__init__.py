"""Read the files in reach: into the index for queries (`reconcile`), or into memory for passes (`library`)."""
