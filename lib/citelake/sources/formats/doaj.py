"""Reads DOAJ's articles, from the public data dump or the API."""

from msgspec import Struct

from citelake.identifiers.doi import repair_doi
from citelake.schema.record import Record
from citelake.sources.cleaning import dates, fields, people
from citelake.sources.cleaning.fields import first, plain, text
from citelake.sources.cleaning.vocabularies import language, license_of
from citelake.sources.source import Json, JsonFormat, Source

_JOURNAL_KEYS = {"apc", "editorial", "eissn", "pissn"}


class Identifier(Struct, gc=False):
    type: str | None = None
    id: str | None = None


class Link(Struct, gc=False):
    url: str | None = None
    type: str | None = None


class Subject(Struct, gc=False):
    term: str | None = None


class Person(Struct, gc=False):
    name: str | None = None
    orcid_id: str | None = None
    affiliation: str | None = None


class Journal(Struct, gc=False):
    title: str | None = None
    publisher: str | None = None
    volume: str | None = None
    number: str | None = None
    issns: list[str] | None = None
    license: list[Link] | None = None
    language: list[str] | None = None


class Bibjson(Struct, gc=False):
    title: str | None = None
    abstract: str | None = None
    year: str | None = None
    month: str | None = None
    start_page: str | None = None
    end_page: str | None = None
    identifier: list[Identifier] | None = None
    author: list[Person] | None = None
    link: list[Link] | None = None
    journal: Journal | None = None
    subject: list[Subject] | None = None
    keywords: list[str] | None = None
    # Only a journal's own record has these.
    eissn: str | None = None
    pissn: str | None = None


class Article(Struct, gc=False):
    id: str | None = None
    last_updated: str | None = None
    created_date: str | None = None
    bibjson: Bibjson | None = None


def read(article: Article) -> Record | None:
    record_id, item = text(article.id), article.bibjson
    if not record_id or item is None or item.eissn or item.pissn:
        return None
    journal = item.journal or Journal()
    identifiers = [((entry.type or "").lower(), entry.id) for entry in item.identifier or ()]
    issns = [value for kind, value in identifiers if kind.endswith("issn")]
    links = [*(item.link or ()), *(journal.license or ())]
    authors, affiliations = people.affiliated(
        (people.split_author(one.name, one.orcid_id), [people.institution(one.affiliation)])
        for one in item.author or ()
    )
    languages = fields.distinct(map(language, journal.language or ()))
    headings = [subject.term for subject in item.subject or ()]
    return Record(
        record_id=record_id,
        version=dates.version(article.last_updated or article.created_date),
        # Publishers type this value by hand.
        doi=first(repair_doi(value) for kind, value in identifiers if kind == "doi"),
        type="journal-article",
        title=plain(item.title),
        authors=authors,
        year=dates.year(item.year),
        published=dates.from_parts(item.year, item.month),
        publisher=text(journal.publisher),
        container=plain(journal.title),
        issns=fields.issns([*issns, *(journal.issns or ())]),
        volume=text(journal.volume),
        issue=text(journal.number),
        first_page=text(item.start_page),
        last_page=text(item.end_page),
        urls=fields.urls((link.url for link in links), [item.abstract]),
        # Of a journal in several languages, DOAJ does not say which the article is in.
        language=languages[0] if len(languages) == 1 else None,
        licenses=fields.distinct(
            license_of(one.url, one.type, "journal") for one in journal.license or ()
        ),
        abstract=fields.abstract(item.abstract),
        affiliations=affiliations,
        subjects=fields.subjects([*headings, *(item.keywords or ())]),
        full_text_urls=fields.urls(link.url for link in item.link or () if link.type == "fulltext"),
    )


def _has_bibjson(value: Json) -> bool:
    return isinstance(value.get("bibjson"), dict)


def _is_journal(value: Json) -> bool:
    return _has_bibjson(value) and not _JOURNAL_KEYS.isdisjoint(value["bibjson"])


SOURCE = Source(
    "doaj",
    precedence=60,
    json=JsonFormat(Article, read, _has_bibjson, {"DOAJ journals": _is_journal}),
    side_files=r"(?:^|/)(?:journal_batch_|doaj_journal_data_)[^/]*$",
)
