"""What a file's place in the tree of `citelake papers` says about its paper."""

import re

from citelake.identifiers.doi import PREFIX, normalize_doi
from citelake.identifiers.doi_files import doi_at
from citelake.sources.model import Record

FROM_PDF, FROM_XML = ".pdf.tei.xml", ".xml.tei.xml"
# The publisher's JATS, kept beside its TEI: Pub2TEI drops the identifiers of references.
JATS_COPY = ".xml.jats.xml"

_SUFFIX = "|".join(map(re.escape, (FROM_PDF, FROM_XML, JATS_COPY)))
_IN_TREE = re.compile(
    rf"(?:/doi/(?P<doi>{PREFIX}/.+)|/pmc/[0-9]+/(?P<pmcid>PMC[0-9]+))(?P<suffix>{_SUFFIX})$"
)
# These sort after any date, so the better route wins whenever it was converted.
_VERSION_PREFIXES = {FROM_PDF: "", FROM_XML: "publisher ", JATS_COPY: "publisher-jats "}


def identified(record: Record, path: str) -> Record:
    """The record with its key: its own identifier, else the one in its path, else the path."""
    if place := _IN_TREE.search(path):
        record.doi = record.doi or normalize_doi(place["doi"] and doi_at(place["doi"]))
        record.pmcid = record.pmcid or place["pmcid"]
        record.version = _VERSION_PREFIXES[place["suffix"]] + record.version
    record.record_id = record.doi or record.pmcid or record.pmid or path
    return record
