"""Declares the column types, and the columns that several tables share."""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import pyarrow as pa
from msgspec import Struct

from citelake.schema.record import Author, Record, Reference

STRING = pa.string()
STRINGS = pa.list_(STRING)
INT = pa.int32()
LONG = pa.int64()
DOUBLE = pa.float64()
BOOLEAN = pa.bool_()


def arrow_type(annotation: Any) -> pa.DataType:
    """Returns the column type for a field of a Struct."""
    if get_origin(annotation) is Sequence:
        return pa.list_(arrow_type(get_args(annotation)[0]))
    if get_args(annotation):  # optional, or annotated
        return arrow_type(get_args(annotation)[0])
    if issubclass(annotation, Struct):
        fields = get_type_hints(annotation)
        return pa.struct({name: arrow_type(field) for name, field in fields.items()})
    return {str: STRING, int: INT, float: DOUBLE, bool: BOOLEAN}[annotation]


AUTHORS = arrow_type(Sequence[Author])
REFERENCE = arrow_type(Reference)
FILE_RESULT = pa.struct(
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
PATH = Column(
    "path", STRING, "The file that was read, by the path under which the lake first saw it"
)
MERGED_INTO = Column("merged_into", STRING, "The record_id of the record that took its place")
WORK_ID = Column("work_id", STRING, "doi:, else pmid:, else <source>:, and the value")
CITING_ID = Column("citing_id", STRING, "The citing work")
CITED_ID = Column("cited_id", STRING, "The cited work")
REF_INDEX = Column("ref_index", INT, "The reference's place in the record's list, from 1")
OUTSIDE_ID = Column("outside_id", STRING, "The work's identifier, or text: and a digest")
URL_KEY = Column("key", STRING, "The URL's SURT key, by which web archives compare URLs")
HOST = Column("host", STRING, "The host, in lower case and in ASCII (IDNA) form")
DOMAIN = Column("domain", STRING, "The registrable domain under an ICANN suffix")
URL_COUNT = Column("url_count", LONG, "Distinct URLs")
GIT_HOSTING = Column("git_hosting", BOOLEAN, "Whether it is a git hosting site")

_RECORD_FIELDS = get_type_hints(Record, include_extras=True)
RECORD_ID, VERSION, REPOSITORY, *_OTHERS = (
    Column(name, arrow_type(field), field.__metadata__[0]) for name, field in _RECORD_FIELDS.items()
)
# These change while the work does not, so only the log has them.
(FIGURES,) = (column for column in _OTHERS if column.name == "figures")
_CONTENT = [column for column in _OTHERS if column is not FIGURES]
_NAMES = [column.name for column in _CONTENT]
# These are merged into works.
BIBLIOGRAPHIC = _CONTENT[: _NAMES.index("urls")]
# A table keeps the order of its first columns, so later fields go to its very end.
RECORD_CONTENT = _CONTENT[: _NAMES.index("fatcat_work") + 1]
LATER_RECORD_CONTENT = _CONTENT[len(RECORD_CONTENT) :]

# What describes a work, in the graph or in a file of works.
WORK_COLUMNS = (
    WORK_ID,
    Column("work_number", LONG, "The work's place in work_id order; holds for one build"),
    Column("sources", STRINGS, "The sources that have a record of it, in name order"),
    Column("reference_count", INT, "The length of its longest reference list, if it has any"),
    *BIBLIOGRAPHIC,
)
VERSION_DOIS = Column(
    "version_dois", STRINGS, "Up to 10 DOIs that its record names as other versions of it"
)

REJECT_DETAILS = (
    Column("location", STRING, "The place in the file: archive member, and line or record"),
    Column("reason", STRING, "Why it could not be read"),
    Column("excerpt", STRING, "The start of what could not be read"),
)
