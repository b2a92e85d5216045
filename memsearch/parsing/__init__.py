"""From the bytes of a memory file to its entries. Parsing depends on nothing but the path and the bytes."""
