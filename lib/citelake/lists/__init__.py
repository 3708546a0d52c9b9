"""Reads the files that users bring: reference lists, catalogs and overrides."""
