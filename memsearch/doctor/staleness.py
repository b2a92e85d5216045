from memsearch.consolidate.staleness import record_stale as record_stale
