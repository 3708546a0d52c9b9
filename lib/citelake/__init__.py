"""Open scholarly metadata as Delta tables: DOI overlap, domains and a citation graph."""

from citelake.errors import CitelakeError

__version__ = "0.1.0"
__all__ = ["CitelakeError", "__version__"]
