"""Column types, and the columns that several tables share."""

from typing import NamedTuple

import pyarrow as pa

STRING = pa.string()
STRINGS = pa.list_(STRING)
INT = pa.int32()
LONG = pa.int64()
DOUBLE = pa.float64()
BOOLEAN = pa.bool_()

AUTHORS = pa.list_(pa.struct({"given": STRING, "family": STRING, "orcid": STRING}))

REFERENCE = pa.struct(
    {
        "key": STRING,
        "doi": STRING,
        "doi_as_written": STRING,
        "asserted_by": STRING,
        "pmid": STRING,
        "pmcid": STRING,
        "arxiv": STRING,
        "target": STRING,
        "url": STRING,
        "unstructured": STRING,
        "title": STRING,
        "authors": AUTHORS,
        "year": INT,
        "container": STRING,
        "volume": STRING,
        "issue": STRING,
        "first_page": STRING,
    }
)

FILE_READING = pa.struct(
    {
        "size": LONG,
        "modified_ns": LONG,
        "reader_revision": INT,
        "outcome": STRING,
        "problem": STRING,
        "version_count": LONG,
        "deletion_count": LONG,
        "reject_count": LONG,
    }
)


class Column(NamedTuple):
    name: str
    type: pa.DataType
    comment: str


SOURCE = Column("source", STRING, "The source's name")
RECORD_ID = Column("record_id", STRING, "The record's key; for oai, identifier@repository")
REPOSITORY = Column("repository", STRING, "For oai: the endpoint, else the host of the record")
VERSION = Column("version", STRING, "The record's version; the greatest as text is the newest")
PATH = Column(
    "path", STRING, "The file that was read, by the path under which the lake first saw it"
)
WORK_ID = Column("work_id", STRING, "doi:, else pmid:, else <source>:, and the value")
CITING_ID = Column("citing_id", STRING, "The citing work")
CITED_ID = Column("cited_id", STRING, "The cited work")
HOST = Column("host", STRING, "The host, in lower case and in ASCII (IDNA) form")
DOMAIN = Column("domain", STRING, "The registrable domain under an ICANN suffix")
URL_COUNT = Column("url_count", LONG, "Distinct URLs")
GIT_HOSTING = Column("git_hosting", BOOLEAN, "Whether it is a git hosting site")

BIBLIOGRAPHIC = (
    Column("doi", STRING, "The normalised DOI"),
    Column("pmid", STRING, "The PubMed identifier"),
    Column("pmcid", STRING, "The PubMed Central identifier, with PMC"),
    Column("arxiv", STRING, "The arXiv identifier, without a version"),
    Column("type", STRING, "The kind of work, in Crossref's vocabulary"),
    Column("title", STRING, "The title as plain text"),
    Column("subtitle", STRING, "The subtitle"),
    Column("authors", AUTHORS, "In order; a group's name is in family"),
    Column("year", INT, "The year of publication"),
    Column("published", STRING, "An ISO date, as precise as the source's"),
    Column("publisher", STRING, "The publisher"),
    Column("container", STRING, "The journal, book or proceedings"),
    Column("container_short", STRING, "The container's abbreviation"),
    Column("issns", STRINGS, "The container's ISSNs"),
    Column("volume", STRING, "The volume"),
    Column("issue", STRING, "The issue"),
    Column("first_page", STRING, "The first page, or the article number"),
    Column("last_page", STRING, "The last page"),
)

RECORD_CONTENT = (
    *BIBLIOGRAPHIC,
    Column("urls", STRINGS, "The cleaned URLs in the record's fields"),
    Column("refs", pa.list_(REFERENCE), "The references, in order"),
    Column("fatcat_work", STRING, "For fatcat: the work's ident; the release's is record_id"),
)

REJECT_DETAILS = (
    Column("location", STRING, "The place in the file: archive member, and line or record"),
    Column("reason", STRING, "Why it could not be read"),
    Column("excerpt", STRING, "The start of what could not be read"),
)
