"""Reads the files of a metadata dump into records."""
