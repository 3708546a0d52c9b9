"""Reads dumps into the ingest log, and derives `records` and `rejects` from the log."""
