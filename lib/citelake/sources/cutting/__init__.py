"""Cuts the bytes of a file into chunks of whole records."""
