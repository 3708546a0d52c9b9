"""Every table, and the fields of a record, declared once."""
