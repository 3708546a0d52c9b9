"""Works, matches and citations."""
