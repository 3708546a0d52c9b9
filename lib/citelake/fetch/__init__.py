"""Gets a source's records from its publisher: a selection through its API, or its whole dump."""
