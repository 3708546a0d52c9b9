"""Each command's flags, beside its handler.

Handlers import what they need when they run, so that `--help` answers at once.
"""
