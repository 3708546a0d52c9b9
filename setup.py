"""For tools that expect this file. The package is declared in pyproject.toml."""

from setuptools import setup

setup()
