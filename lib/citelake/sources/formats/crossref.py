"""Reads Crossref's works, from the public data file or the REST API."""

from functools import lru_cache

from msgspec import Struct, field

from citelake.identifiers.doi import is_clean_doi, normalize_doi
from citelake.identifiers.works import normalize_isbn
from citelake.schema.record import (
    Author,
    Figures,
    Funder,
    License,
    Notice,
    Record,
    Reference,
    Relation,
)
from citelake.sources.cleaning import dates, fields, people, relations
from citelake.sources.cleaning.fields import first, plain, text
from citelake.sources.cleaning.vocabularies import language, license_of
from citelake.sources.source import Json, JsonFormat, Source

# These updates are versions, and no notices: what the new one is to the old, and the reverse.
_VERSION_UPDATES = {
    "new_version": ("is-new-version-of", "is-previous-version-of"),
    "new_edition": ("replaces", "is-replaced-by"),
}


class Base(Struct, rename="kebab", gc=False):
    """The base of Crossref's objects, whose keys are in kebab case."""


class Date(Base):
    date_parts: list[list[int | str | None]] | None = None


class Timestamp(Base):
    date_time: str | None = None


class Link(Base):
    url: str | None = field(default=None, name="URL")
    intended_application: str | None = None
    content_version: str | None = None


class Resource(Base):
    primary: Link | None = None
    secondary: list[Link] | None = None


class Identifier(Base):
    id: str | None = None
    id_type: str | None = None


class Organization(Base):
    name: str | None = None
    id: list[Identifier] | None = None


class Funding(Organization):
    doi: str | None = field(default=None, name="DOI")
    award: list[str] | None = None


class Update(Base):
    doi: str | None = field(default=None, name="DOI")
    type: str | None = None
    source: str | None = None
    updated: Date | None = None


class Status(Base):
    """Of a preprint that was withdrawn or removed."""

    type: str | None = None
    update: Date | None = None


class Person(Base):
    given: str | None = None
    family: str | None = None
    name: str | None = None
    orcid: str | None = field(default=None, name="ORCID")
    affiliation: list[Organization] | None = None


class Citation(Base):
    key: str | None = None
    doi: str | None = field(default=None, name="DOI")
    doi_asserted_by: str | None = None
    unstructured: str | None = None
    article_title: str | None = None
    volume_title: str | None = None
    journal_title: str | None = None
    series_title: str | None = None
    author: str | None = None
    year: str | None = None
    volume: str | None = None
    issue: str | None = None
    first_page: str | None = None
    isbn: str | None = field(default=None, name="ISBN")


class Work(Base):
    doi: str | None = field(default=None, name="DOI")
    type: str | None = None
    indexed: Timestamp | None = None
    deposited: Timestamp | None = None
    title: list[str] | None = None
    original_title: list[str] | None = None
    subtitle: list[str] | None = None
    author: list[Person] | None = None
    editor: list[Person] | None = None
    issued: Date | None = None
    published: Date | None = None
    published_print: Date | None = None
    published_online: Date | None = None
    approved: Date | None = None
    publisher: str | None = None
    container_title: list[str] | None = None
    short_container_title: list[str] | None = None
    issn: list[str] | None = field(default=None, name="ISSN")
    volume: str | None = None
    issue: str | None = None
    page: str | None = None
    article_number: str | None = None
    abstract: str | None = None
    resource: Resource | None = None
    link: list[Link] | None = None
    license: list[Link] | None = None
    relation: dict[str, list[Identifier] | None] | None = None
    reference: list[Citation] | None = None
    language: str | None = None
    isbn: list[str] | None = field(default=None, name="ISBN")
    funder: list[Funding] | None = None
    subject: list[str] | None = None
    aliases: list[str] | None = None
    reference_count: int | str | None = None
    references_count: int | str | None = None
    update_to: list[Update] | None = None
    updated_by: list[Update] | None = None
    status: Status | None = None
    is_referenced_by_count: int | str | None = None


def read(work: Work) -> Record | None:
    doi = normalize_doi(work.doi)
    if doi is None:
        return None
    known = (work.issued, work.published, work.published_print, work.published_online)
    published = first(map(_date, (*known, work.approved)))
    first_page, last_page = fields.pages(work.page)
    timestamps = (work.indexed, work.deposited)
    stamps = [dates.version(time.date_time) if time else "" for time in timestamps]
    # An edited volume is cited by its editors.
    authors, affiliations = people.affiliated(map(_person, work.author or work.editor or ()))
    aliases = fields.distinct(map(normalize_doi, work.aliases)) if work.aliases else ()
    has_notices = work.update_to or work.updated_by or work.status
    count = fields.count(work.is_referenced_by_count)
    return Record(
        record_id=doi,
        version=f"{stamps[0] or stamps[1]} {stamps[1]}".strip(),
        doi=doi,
        arxiv=fields.arxiv_of(doi),
        type=text(work.type),
        title=plain(first(work.title) or first(work.original_title)),
        subtitle=plain(first(work.subtitle)),
        authors=authors,
        year=int(published[:4]) if published else None,
        published=published,
        publisher=_container(work.publisher),
        container=_container(first(work.container_title)),
        container_short=_container(first(work.short_container_title)),
        issns=fields.issns(work.issn),
        volume=text(work.volume),
        issue=text(work.issue),
        first_page=first_page or text(work.article_number),
        last_page=last_page,
        urls=_urls(work),
        refs=list(map(_reference, work.reference or ())),
        language=language(work.language),
        isbns=fields.isbns(work.isbn) if work.isbn else [],
        licenses=fields.distinct(map(_license, work.license or ())),
        abstract=fields.abstract(work.abstract),
        funders=fields.merged_funders(map(funder, work.funder)) if work.funder else [],
        affiliations=affiliations,
        subjects=fields.subjects(work.subject) if work.subject else [],
        full_text_urls=fields.urls(
            link.url
            for link in work.link or ()
            if link.intended_application != "similarity-checking"
        ),
        aliases=[alias for alias in aliases if alias != doi],
        relations=_relations(work, doi),
        declared_reference_count=fields.count(
            work.reference_count if work.references_count is None else work.references_count
        ),
        notices=_notices(work, f"doi:{doi}") if has_notices else [],
        figures=None if count is None else Figures(count, date=stamps[0][:10] or None),
    )


def funder(funding: Funding) -> Funder:
    ids = [funding.doi, *(entry.id for entry in funding.id or ())]
    return fields.funder(funding.name, ids, funding.award or ())


def _person(person: Person) -> tuple[Author | None, list[people.Institution | None]]:
    author = people.author(person.given, person.family or person.name, person.orcid)
    return author, list(map(_institution, person.affiliation or ()))


def _institution(place: Organization) -> people.Institution | None:
    ror = first(entry.id for entry in place.id if entry.id_type == "ROR") if place.id else None
    return people.institution(place.name, ror)


def _license(link: Link) -> License | None:
    applies_to = None if link.content_version == "unspecified" else text(link.content_version)
    return license_of(link.url, None, applies_to)


def _relations(work: Work, doi: str) -> list[Relation]:
    links = [
        (name, relations.target(entry.id_type, entry.id))
        for name, entries in (work.relation or {}).items()
        for entry in entries or ()
    ]
    for side, updates in enumerate((work.update_to, work.updated_by)):
        for update in updates or ():
            if names := _VERSION_UPDATES.get((update.type or "").lower().replace("-", "_")):
                links.append((names[side], relations.target("doi", update.doi)))
    return relations.of_record(doi, links) if links else []


def _notices(work: Work, own: str) -> list[Notice]:
    sides = [
        *((update, relations.target("doi", update.doi), own) for update in work.update_to or ()),
        *((update, own, relations.target("doi", update.doi)) for update in work.updated_by or ()),
    ]
    if work.status:
        sides.append((Update(type=work.status.type, updated=work.status.update), own, None))
    return fields.distinct(
        Notice(kind, affected, notice, _date(update.updated), text(update.source) or "publisher")
        for update, affected, notice in sides
        if affected and (kind := _notice_kind(update))
    )


def _notice_kind(update: Update) -> str | None:
    # Some publishers deposit the names of JATS, such as `corrected-article`.
    return relations.notice_kind((update.type or "").lower().removesuffix("article"))


def _date(date: Date | None) -> str | None:
    return dates.from_parts(*date.date_parts[0][:3]) if date and date.date_parts else None


def _urls(work: Work) -> list[str]:
    resource = work.resource or Resource()
    links = [resource.primary, *(resource.secondary or ()), *(work.link or ())]
    related = [
        entry.id
        for entries in (work.relation or {}).values()
        for entry in entries or ()
        if entry.id_type in ("uri", "purl")
    ]
    values = [link.url for link in (*links, *(work.license or ())) if link]
    return fields.urls(fields.distinct(values + related), [work.abstract])


def _reference(citation: Citation) -> Reference:
    # This runs billions of times: an absent field costs no call, and repeated values are cached.
    reference = Reference(citation.key or None)
    if doi := citation.doi:
        if is_clean_doi(doi):
            reference.doi = doi.lower()
        else:
            reference.doi, reference.doi_as_written = fields.cited_doi(doi)
        reference.asserted_by = reference.doi and (citation.doi_asserted_by or "publisher")
    if raw := citation.unstructured:
        # A link's target can be the only place where the reference has its DOI or URL.
        reference.unstructured = text(raw) if "href" in raw else plain(raw)
    if title := citation.article_title or citation.volume_title:
        reference.title = plain(title)
    book = citation.article_title and citation.volume_title
    if container := citation.journal_title or book or citation.series_title:
        reference.container = _container(container)
    if citation.author:
        reference.authors = _first_author(citation.author)
    if citation.year:
        reference.year = _year(citation.year)
    if citation.isbn:
        reference.isbn = normalize_isbn(citation.isbn)
    reference.volume = (citation.volume and citation.volume.strip()) or None
    reference.issue = (citation.issue and citation.issue.strip()) or None
    reference.first_page = (citation.first_page and citation.first_page.strip()) or None
    return reference


_container = lru_cache(maxsize=1 << 15)(plain)
_year = lru_cache(maxsize=1 << 10)(dates.year)


@lru_cache(maxsize=1 << 15)
def _first_author(name: str) -> tuple[Author, ...]:
    author = people.split_author(name)
    return (author,) if author else ()


def _is_work(value: Json) -> bool:
    """Tells a work from a reference or a funder, which have a DOI too."""
    is_part = value.keys() & {"key", "doi-asserted-by", "name", "award", "label"}
    return "deposited" in value or ("DOI" in value and not is_part)


SOURCE = Source("crossref", precedence=10, has_figures=True, json=JsonFormat(Work, read, _is_work))
