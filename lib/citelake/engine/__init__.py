"""Runs work on Spark: sessions, tasks, scratch files, and reading and writing frames."""
