"""Writes the URLs that an archive lacks as a Heritrix job."""
