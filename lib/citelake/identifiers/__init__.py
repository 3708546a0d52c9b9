"""Normalises and finds DOIs, other identifiers of works, URLs and domains."""
