"""The services from which a selection can be fetched, by source."""

from citelake.fetch.crossref import Crossref
from citelake.fetch.openalex import OpenAlex

APIS = {"crossref": Crossref, "openalex": OpenAlex}
