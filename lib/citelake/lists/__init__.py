"""Files that users bring: reference lists, catalogs and overrides."""
