"""From the bytes of a dump to records."""
