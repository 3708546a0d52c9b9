"""Fuzzy matching of references to works, on Arrow tables, without Spark."""
