"""Links references to works, and builds the citation graph."""
