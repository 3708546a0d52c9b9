"""Exports: the graph in the ecosystem's formats, lists of DOIs, and any table."""
