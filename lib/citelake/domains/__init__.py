"""Counts the URLs of records by host and by domain."""
