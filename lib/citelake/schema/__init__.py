"""Declares every table, and the fields of a record, once."""
