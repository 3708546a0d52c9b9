"""The `citelake` command line."""
