"""Groups the versions of a work, such as a preprint and its article, into families."""
