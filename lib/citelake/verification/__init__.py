"""Checks that references are true: `citelake verify`."""
