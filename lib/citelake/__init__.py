"""Open scholarly metadata as Delta tables: DOI overlap, domains and a citation graph."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from citelake.errors import CitelakeError

if TYPE_CHECKING:
    from citelake.api.lake import Lake
    from citelake.api.pipeline import Pipeline
    from citelake.report import charts

__version__ = "0.2.0"
__all__ = ["CitelakeError", "Lake", "Pipeline", "__version__", "charts"]

_HOMES = {"Lake": "citelake.api.lake", "Pipeline": "citelake.api.pipeline"}


def __getattr__(name: str) -> Any:
    """These load on first use, so that a command or a task imports only what it needs."""
    if name == "charts":
        return import_module("citelake.report.charts")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'citelake' has no attribute {name!r}")
