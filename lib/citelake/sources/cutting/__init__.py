"""From the bytes of a file to chunks of whole records."""
