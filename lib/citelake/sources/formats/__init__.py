"""One module per format, each from a single record to entries."""
