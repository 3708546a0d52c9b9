"""The registry of stages."""

from importlib import import_module

from citelake.pipeline.dependencies import Stages

# Each of these modules declares a `STAGE`. A run builds them in this order.
_MODULES = (
    "citelake.ingest.stage",
    "citelake.overlap.stage",
    "citelake.domains.stage",
    "citelake.graph.stage",
    "citelake.indicators.figures",
    "citelake.versions.stage",
    "citelake.outside.stage",
    "citelake.indicators.stage",
    "citelake.preservation.stage",
)
STAGES = Stages(import_module(name).STAGE for name in _MODULES)
