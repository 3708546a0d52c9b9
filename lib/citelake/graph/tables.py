"""The tables of the stage `graph`, which most modules of this folder read or write."""

import pyarrow as pa

from citelake.schema import columns as c
from citelake.schema.columns import BOOLEAN, DOUBLE, INT, LONG, STRING, STRINGS, Column
from citelake.schema.record import NOTICE_KINDS
from citelake.schema.tables import KIB, Table

WORKS = Table(
    "works",
    "a publication, merged across sources",
    (
        *c.WORK_COLUMNS,
        Column("is_retracted", BOOLEAN, "Whether it was retracted, and not reinstated since"),
        c.VERSION_DOIS,
    ),
    sort_by=("work_id",),
    also_sorted_by=("work_number",),
    row_group_bytes=256 * KIB,
    page_bytes=16 * KIB,
)

WORK_IDENTIFIERS = Table(
    "work_identifiers",
    "an identifier of a work",
    (
        Column(
            "identifier", STRING, "doi:, pmid:, pmcid:, arxiv:, isbn: or <source>:, and the value"
        ),
        c.WORK_ID,
        Column("resolves", BOOLEAN, "False where another work has an equal or better claim to it"),
    ),
    sort_by=("identifier", "work_id"),
    row_group_bytes=256 * KIB,
    page_bytes=16 * KIB,
)

WORK_NOTICES = Table(
    "work_notices",
    "a retraction, correction or similar event of a work",
    (
        c.WORK_ID,
        Column("kind", STRING, ", ".join(NOTICE_KINDS)),
        Column("notice_id", STRING, "The notice's work_id, or its identifier if the lake lacks it"),
        Column("date", STRING, "An ISO date, as precise as the source's"),
        Column("sources", STRINGS, "The sources that report it, in name order"),
    ),
    sort_by=("work_id", "kind", "notice_id", "date"),
    row_group_bytes=256 * KIB,
)

VENUES = Table(
    "venues",
    "a key to a volume of a journal or proceedings, by which `verify` finds it (internal)",
    (
        Column("key", STRING, "The initials of the venue's name, or its acronym"),
        Column("container", STRING, "The venue, as its works spell it"),
        Column("container_short", STRING, "Its abbreviation"),
        Column("year", INT, "The year of the works"),
        Column("volume", STRING, "Their volume"),
        Column("work_count", LONG, "The works that the lake has of it"),
        Column("page_count", LONG, "The pages that they fill; null if none has a page"),
        Column("first_page", LONG, "The lowest of those pages"),
        Column("last_page", LONG, "The highest of those pages"),
    ),
    sort_by=("key", "container", "container_short", "year", "volume"),
    row_group_bytes=64 * KIB,
)

WORK_KEYS = Table(
    "work_keys",
    "a key by which the fuzzy matcher finds a work (internal)",
    (
        Column("key", LONG, "A hash of some of the work's words and numbers"),
        Column("work_number", LONG, "The work; null where too many works share the key"),
        Column("work_count", LONG, "The works that share the key"),
    ),
    sort_by=("key", "work_number"),
    row_group_bytes=64 * KIB,
    page_bytes=8 * KIB,
)

_VERDICT = (
    Column("status", STRING, "exact, strong and forced make an edge; the others do not"),
    Column("reason", STRING, "The kind of identifier or evidence behind the status"),
    Column("score", DOUBLE, "The fuzzy matcher's probability for its best candidate; 1 if exact"),
    Column("asserted_by", STRING, "Who supplied the identifier; citelake for a fuzzy link"),
)

MATCHES = Table(
    "matches",
    "a reference, linked or not",
    (
        c.CITING_ID,
        c.SOURCE,
        c.RECORD_ID,
        c.REF_INDEX,
        c.CITED_ID,
        Column("cited_doi", STRING, "The cited work's DOI, else the one that the reference gives"),
        *_VERDICT,
        Column("identifier", STRING, "The identifier that linked it, else the best that it gives"),
        Column("refused_identifier", STRING, "An identifier that it gives, but of another work"),
        Column("refused_asserted_by", STRING, "Who supplied the refused identifier"),
    ),
    sort_by=("citing_id", "source", "record_id", "ref_index"),
    row_group_bytes=1024 * KIB,
)

CITATIONS = Table(
    "citations",
    "a distinct edge between two works, with the verdict of its best reference",
    (
        c.CITING_ID,
        c.CITED_ID,
        Column("citing_doi", STRING, "The citing work's DOI"),
        Column("cited_doi", STRING, "The cited work's DOI"),
        Column("citing_year", INT, "The citing work's year"),
        Column("cited_year", INT, "The cited work's year"),
        *_VERDICT,
        Column("sources", STRINGS, "All sources whose references give the edge, in name order"),
    ),
    sort_by=("citing_id", "cited_id"),
    row_group_bytes=1024 * KIB,
)

CITED_BY = Table(
    "cited_by",
    "an edge again, in the order of the cited work",
    (c.CITED_ID, c.CITING_ID),
    sort_by=("cited_id", "citing_id"),
    row_group_bytes=1024 * KIB,
)

WORK_REDIRECTS = Table(
    "work_redirects",
    "an id that an earlier build gave out, and that no work has now",
    (
        Column("old_id", STRING, "The work_id that is no longer in use"),
        Column("new_id", STRING, "Its work in this build; null if the lake has lost the work"),
        Column("reason", STRING, "renamed, merged, split or removed"),
        Column("build", INT, "The number of the build that last changed new_id"),
        Column("identifiers", STRINGS, "What the work was known by; new_id follows these in order"),
    ),
    sort_by=("old_id",),
    row_group_bytes=256 * KIB,
)

CITATION_CHANGES = Table(
    "citation_changes",
    "an edge that a build after the first gained or lost",
    (
        c.CITING_ID,
        c.CITED_ID,
        Column("change", STRING, "gained or lost"),
        Column("build", INT, "The number of the graph's build"),
    ),
    sort_by=("build", "citing_id", "cited_id"),
)
GAINED, LOST = "gained", "lost"

_TEXT_DIGEST = Column("text_digest", pa.binary(), "A digest of a text that went to fuzzy matching")

REFERENCE_LINKS = Table(
    "reference_links",
    "what a row of matches depends on, for updates (internal)",
    (
        c.CITING_ID,
        c.SOURCE,
        c.RECORD_ID,
        c.REF_INDEX,
        Column("record_digest", LONG, "A digest of the record, and of its work's id and year"),
        Column("identifiers", STRINGS, "All identifiers that the reference gives"),
        _TEXT_DIGEST,
        Column("citing_year", INT, "The citing work's year"),
        Column("cited_year", INT, "The cited work's year"),
        Column("has_text", BOOLEAN, "Whether the reference has more than identifiers"),
        Column("refused_id", STRING, "The work of the refused identifier"),
    ),
    sort_by=MATCHES.sort_by,
    row_group_bytes=1024 * KIB,
)

TEXT_KEYS = Table(
    "text_keys",
    "a distinct text that went to fuzzy matching, for updates (internal)",
    (_TEXT_DIGEST, Column("keys", pa.list_(LONG), "The keys by which it seeks works")),
)
