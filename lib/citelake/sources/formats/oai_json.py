"""The oaiscrape dumps: OAI-PMH records as JSON lines, from metha's converter or scholkit's."""

from msgspec import Struct

from citelake.identifiers.doi import repair_doi
from citelake.sources.cleaning import dates, dublin_core, fields
from citelake.sources.cleaning.fields import text
from citelake.sources.model import Deletion, Record

Values = list[str] | None


class Line(Struct, gc=False):
    datestamp: str | None = None
    # metha's keys
    oai: str | None = None
    status: str | None = None
    ids: Values = None
    urls: Values = None
    doi: Values = None
    issn: Values = None
    fulltext_uri: Values = None
    titles: Values = None
    creators: Values = None
    contributors: Values = None
    dates: Values = None
    descriptions: Values = None
    formats: Values = None
    languages: Values = None
    publishers: Values = None
    relations: Values = None
    sources: Values = None
    subjects: Values = None
    types: Values = None
    # scholkit's keys
    identifier: str | None = None
    dc_identifier: Values = None
    title: Values = None
    creator: Values = None
    contributor: Values = None
    date: Values = None
    description: Values = None
    format: Values = None
    language: Values = None
    publisher: Values = None
    relation: Values = None
    source: Values = None
    subject: Values = None
    type: Values = None
    # both
    rights: Values = None
    coverage: Values = None


def read(line: Line) -> Record | Deletion | None:
    identifier = text(line.oai or line.identifier)
    if not identifier or not (line.oai or line.datestamp or line.dc_identifier):
        return None
    elements = {
        "identifier": [*(line.ids or line.dc_identifier or ()), *(line.urls or ())],
        "fulltext": line.fulltext_uri,
        "title": line.titles or line.title,
        "creator": line.creators or line.creator,
        "contributor": line.contributors or line.contributor,
        "date": line.dates or line.date,
        "relation": line.relations or line.relation,
        "source": line.sources or line.source,
        "description": line.descriptions or line.description,
        "format": line.formats or line.format,
        "language": line.languages or line.language,
        "publisher": line.publishers or line.publisher,
        "subject": line.subjects or line.subject,
        "type": line.types or line.type,
        "rights": line.rights,
        "coverage": line.coverage,
    }
    dc = {name: [value.strip() for value in values] for name, values in elements.items() if values}
    # scholkit has no status: it writes a deleted record as a header alone.
    if line.status == "deleted" or not (dc or line.oai):
        return Deletion(identifier, dates.deletion_version(line.datestamp))

    record = dublin_core.read(identifier, line.datestamp, None, dc)
    record.issns = fields.issns([*record.issns, *(line.issn or ())])
    if record.doi is None:
        # metha also takes DOIs from dc:source, where OJS has those of the issue and the journal.
        sources = " ".join(line.sources or ())
        record.doi = fields.first(repair_doi(doi) for doi in line.doi or () if doi not in sources)
    return record
