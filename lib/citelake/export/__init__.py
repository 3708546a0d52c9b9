"""Exports the graph in other projects' formats, lists of DOIs, and any table."""
