"""Dumps into the ingest log, and the log into `records` and `rejects`."""
