"""Reads Retraction Watch's CSV. A row describes the original paper, and has one notice of it."""

import re

from citelake.identifiers.doi import normalize_doi
from citelake.identifiers.works import normalize_pmid
from citelake.schema.record import Affiliation, Notice, Record
from citelake.sources.cleaning import dates, fields, people, relations
from citelake.sources.cleaning.vocabularies import work_type
from citelake.sources.problems import NO_IDENTIFIER, UNKNOWN_NATURE, BadRecord
from citelake.sources.source import Source, TableFormat

_UNKNOWN = ("unavailable", "unknown", "no affiliation available")
# A spreadsheet writes 17269 as `17,269` or `17269.0`.
_NUMBER = re.compile(r"([0-9]{1,3}(?:[,. '\u00a0\u202f][0-9]{3})+|[0-9]+)(?:[.,]0{1,2})?")


def read(row: dict[str, str], version: str) -> Record:
    record_id, kind = _digits(row["recordid"]), relations.notice_kind(row["retractionnature"])
    if record_id is None:
        raise BadRecord(NO_IDENTIFIER)
    if kind is None:
        raise BadRecord(UNKNOWN_NATURE)
    work = work_type(re.split("[;/]", row.get("articletype", "")))
    institutions = map(people.institution_name, _listed(row.get("institution")))
    record = Record(
        record_id=record_id,
        version=version,
        doi=normalize_doi(row["originalpaperdoi"]),
        pmid=normalize_pmid(_digits(row.get("originalpaperpubmedid", ""))),
        # Most of its types, such as "Case Report", do not say where the paper appeared.
        type=None if work == "other" else work,
        title=_known(row.get("title")),
        authors=people.present(map(people.split_author, _listed(row.get("author")))),
        year=dates.year(row["originalpaperdate"]),
        published=row["originalpaperdate"] or None,
        publisher=_known(row.get("publisher")),
        container=_known(row.get("journal")),
        affiliations=[Affiliation(name=name) for name in fields.distinct(institutions)],
        subjects=fields.distinct(_listed(row.get("subject"))),
    )
    own, date = relations.own_id(record, "retractionwatch"), row["retractiondate"] or None
    record.notices = [Notice(kind, own, _notice_id(row), date, "retraction-watch")]
    return record


def _version_of(row: dict[str, str]) -> str:
    """Rows have no date of change, but each download has higher Record IDs than the last."""
    return (_digits(row["recordid"]) or "").zfill(9)


def _notice_id(row: dict[str, str]) -> str | None:
    if doi := normalize_doi(row.get("retractiondoi")):
        return f"doi:{doi}"
    pmid = normalize_pmid(_digits(row.get("retractionpubmedid", "")))
    return pmid and f"pmid:{pmid}"


def _digits(cell: str) -> str | None:
    found = _NUMBER.fullmatch(cell)
    return re.sub("[^0-9]", "", found[1]).lstrip("0") or None if found else None


def _known(cell: str | None) -> str | None:
    value = fields.plain(cell)
    return None if value and value.lower() in _UNKNOWN else value


def _listed(cell: str | None) -> list[str | None]:
    return list(map(_known, (fields.plain(cell) or "").split(";")))


_TABLE = TableFormat(
    columns=frozenset({"recordid", "originalpaperdoi", "retractiondate", "retractionnature"}),
    dates=("retractiondate", "originalpaperdate"),
    read=read,
    version_of=_version_of,
)
SOURCE = Source("retractionwatch", precedence=110, is_compared=False, table=_TABLE)
