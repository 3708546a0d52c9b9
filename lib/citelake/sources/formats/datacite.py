"""Reads DataCite's DOI records, flat or as JSON:API, and its monthly lists of DOI states."""

import re

from msgspec import Struct

from citelake.identifiers import works
from citelake.identifiers.doi import normalize_doi
from citelake.identifiers.url import clean_url
from citelake.schema.record import Author, Notice, Record, Reference, Relation
from citelake.sources.cleaning import dates, fields, people, relations
from citelake.sources.cleaning.fields import first, plain, text
from citelake.sources.cleaning.vocabularies import language, license_of, work_type
from citelake.sources.problems import BAD_ROW, BadRecord
from citelake.sources.source import Deletion, DeletionList, Json, JsonFormat, Source

_TYPICAL_KEYS = {"titles", "creators", "types", "publicationYear", "relatedIdentifiers", "state"}
_WITHDRAWN_STATES = ("registered", "draft")
_ISO_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_CITING_RELATIONS = ("References", "Cites")
_POSTINGS = ("Submitted", "Issued")


class Base(Struct, rename="camel", gc=False):
    """The base of DataCite's objects, whose keys are in camel case."""


class NameIdentifier(Base):
    name_identifier: str | None = None
    name_identifier_scheme: str | None = None


class Affiliation(Base):
    name: str | None = None
    affiliation_identifier: str | None = None


class Name(Base):
    name: str | None = None
    name_type: str | None = None
    given_name: str | None = None
    family_name: str | None = None
    name_identifiers: list[NameIdentifier] | None = None
    affiliation: list[str | Affiliation] | None = None


class Title(Base):
    title: str | None = None
    title_type: str | None = None


class Date(Base):
    date: str | None = None
    date_type: str | None = None


class Types(Base):
    resource_type_general: str | None = None
    resource_type: str | None = None


class Container(Base):
    title: str | None = None
    identifier: str | None = None
    identifier_type: str | None = None
    volume: str | None = None
    issue: str | None = None
    first_page: str | None = None
    last_page: str | None = None


class Identifier(Base):
    identifier: str | None = None
    identifier_type: str | None = None
    alternate_identifier: str | None = None
    alternate_identifier_type: str | None = None


class Related(Base):
    related_identifier: str | None = None
    related_identifier_type: str | None = None
    relation_type: str | None = None


class Rights(Base):
    rights: str | None = None
    rights_uri: str | None = None
    rights_identifier: str | None = None


class Funding(Base):
    funder_name: str | None = None
    funder_identifier: str | None = None
    award_number: str | None = None


class Subject(Base):
    subject: str | None = None


class Description(Base):
    description: str | None = None
    description_type: str | None = None


class Attributes(Base):
    doi: str | None = None
    state: str | None = None
    updated: str | None = None
    types: Types | None = None
    titles: list[Title] | None = None
    creators: list[Name] | None = None
    publisher: str | Name | None = None
    publication_year: int | str | None = None
    dates: list[Date] | None = None
    container: Container | None = None
    identifiers: list[Identifier] | None = None
    alternate_identifiers: list[Identifier] | None = None
    related_identifiers: list[Related] | None = None
    url: str | None = None
    content_url: list[str] | None = None
    rights_list: list[Rights] | None = None
    descriptions: list[Description] | None = None
    language: str | None = None
    funding_references: list[Funding] | None = None
    subjects: list[Subject] | None = None


class Resource(Attributes):
    id: str | None = None
    attributes: Attributes | None = None


def read(resource: Resource) -> Record | Deletion | None:
    item = resource.attributes or resource
    # Other sources have a flat `doi` too.
    signs = (item.titles, item.creators, item.types, item.publication_year, item.state)
    if item is resource and all(sign is None for sign in (*signs, item.related_identifiers)):
        return None
    doi = normalize_doi(item.doi or resource.id)
    if doi is None:
        return None
    if item.state and item.state.lower() != "findable":
        return Deletion(doi, dates.deletion_version(item.updated))

    titles, types = item.titles or [], item.types or Types()
    container, identifiers = item.container or Container(), dict(reversed(_all_identifiers(item)))
    published = _published(item)
    publisher = item.publisher.name if isinstance(item.publisher, Name) else item.publisher
    main_title = first(title.title for title in titles if not title.title_type)
    authors, affiliations = people.affiliated(
        (_author(creator), map(_institution, creator.affiliation or ()))
        for creator in item.creators or ()
    )
    return Record(
        record_id=doi,
        version=dates.version(item.updated),
        doi=doi,
        pmid=works.normalize_pmid(identifiers.get("pmid")),
        pmcid=works.normalize_pmcid(identifiers.get("pmcid")),
        arxiv=fields.arxiv_of(doi) or works.normalize_arxiv(identifiers.get("arxiv")),
        type=work_type([types.resource_type_general, types.resource_type]),
        title=_unless_unknown(main_title or first(title.title for title in titles)),
        subtitle=plain(first(title.title for title in titles if title.title_type == "Subtitle")),
        authors=authors,
        year=dates.year(published),
        published=published,
        publisher=_unless_unknown(publisher),
        container=plain(container.title),
        issns=fields.issns([container.identifier] if container.identifier_type == "ISSN" else []),
        volume=text(container.volume),
        issue=text(container.issue),
        first_page=text(container.first_page),
        last_page=text(container.last_page),
        urls=_urls(item),
        refs=[
            _reference(related)
            for related in item.related_identifiers or ()
            if related.relation_type in _CITING_RELATIONS
        ],
        language=language(item.language),
        isbns=fields.isbns(value for kind, value in _all_identifiers(item) if kind == "isbn"),
        licenses=fields.distinct(
            license_of(one.rights_uri, one.rights_identifier or one.rights)
            for one in item.rights_list or ()
        ),
        abstract=first(
            fields.abstract(entry.description)
            for entry in item.descriptions or ()
            if entry.description_type == "Abstract"
        ),
        funders=fields.merged_funders(
            fields.funder(one.funder_name, [one.funder_identifier], [one.award_number])
            for one in item.funding_references or ()
        ),
        affiliations=affiliations,
        subjects=fields.subjects(entry.subject for entry in item.subjects or ()),
        full_text_urls=fields.urls(item.content_url or ()),
        relations=relations_of(doi, item.related_identifiers or []),
        notices=_withdrawal(doi, item.dates or []),
    )


def relations_of(doi: str | None, related: list[Related]) -> list[Relation]:
    links = (
        (one.relation_type, relations.target(one.related_identifier_type, one.related_identifier))
        for one in related
    )
    return relations.of_record(doi, links)


def read_deletion(row: dict[str, str]) -> Deletion | None:
    """Reads a row of the monthly list, the only place where a withdrawn DOI still appears."""
    state, updated = row["state"].lower(), row["updated"]
    if state == "findable":
        return None
    doi = normalize_doi(row["doi"])
    # A date that a spreadsheet has respelled could mean two days.
    if doi is None or state not in _WITHDRAWN_STATES or (updated and not _ISO_DAY.match(updated)):
        raise BadRecord(BAD_ROW)
    return Deletion(doi, dates.deletion_version(updated))


def _unless_unknown(value: str | None) -> str | None:
    """Returns plain text, or None for a code such as `(:unav)` that fills a required field."""
    return None if value and value.startswith(("(:", ":un")) else plain(value)


def _all_identifiers(item: Attributes) -> list[tuple[str, str | None]]:
    pairs = []
    for entry in (*(item.identifiers or ()), *(item.alternate_identifiers or ())):
        kind = entry.identifier_type or entry.alternate_identifier_type or ""
        pairs.append((kind.lower(), entry.identifier or entry.alternate_identifier))
    return pairs


def _published(item: Attributes) -> str | None:
    year = dates.from_parts(item.publication_year)
    issued = dates.from_text(first(d.date for d in item.dates or () if d.date_type == "Issued"))
    return issued if issued and issued.startswith(year or "") else year


def _withdrawal(doi: str, history: list[Date]) -> list[Notice]:
    """Returns the last withdrawal, unless a new version has followed it, as one can on arXiv."""
    withdrawn = [dates.from_text(one.date) or "" for one in history if one.date_type == "Withdrawn"]
    if not withdrawn:
        return []
    day = max(withdrawn)
    posted = (dates.from_text(one.date) or "" for one in history if one.date_type in _POSTINGS)
    if day and any(other[: len(day)] > day for other in posted):
        return []
    return [Notice("withdrawal", f"doi:{doi}", None, day or None, "publisher")]


def _author(creator: Name) -> Author | None:
    orcid = first(
        works.normalize_orcid(entry.name_identifier)
        for entry in creator.name_identifiers or ()
        # An ISNI has the same form.
        if "orcid" in f"{entry.name_identifier_scheme} {entry.name_identifier}".lower()
    )
    if creator.family_name and (creator.given_name or not creator.name):
        return people.author(creator.given_name, creator.family_name, orcid)
    if creator.name_type == "Organizational":
        return people.author(None, _unless_unknown(creator.name))
    return people.split_author(_unless_unknown(creator.name) or creator.given_name, orcid)


def _institution(place: str | Affiliation) -> people.Institution | None:
    if isinstance(place, str):
        return people.institution(place)
    return people.institution(place.name, place.affiliation_identifier)


def _urls(item: Attributes) -> list[str]:
    links = [
        item.url,
        *(item.content_url or ()),
        *(value for kind, value in _all_identifiers(item) if kind != "doi"),
        *(
            related.related_identifier
            for related in item.related_identifiers or ()
            if related.relation_type not in _CITING_RELATIONS
            and related.related_identifier_type != "DOI"
        ),
        *(rights.rights_uri for rights in item.rights_list or ()),
    ]
    return fields.urls(links, (entry.description for entry in item.descriptions or ()))


def _reference(related: Related) -> Reference:
    value, kind = related.related_identifier, (related.related_identifier_type or "").lower()
    ids = {"doi": value, kind: value} if kind in ("pmid", "arxiv", "isbn") else {"doi": value}
    reference = fields.add_identifiers(Reference(), ids, "publisher")
    if kind != "doi" or not reference.doi:
        reference.url = clean_url(value)
    if not (reference.asserted_by or reference.url):
        reference.unstructured = text(value)
    return reference


def _is_resource(value: Json) -> bool:
    return "attributes" in value or ("doi" in value and not _TYPICAL_KEYS.isdisjoint(value))


SOURCE = Source(
    "datacite",
    precedence=30,
    authority_on=("arxiv",),
    json=JsonFormat(Resource, read, _is_resource),
    deletion_list=DeletionList(({"doi", "state", "updated"},), read_deletion),
    possible_side_files=r"(?<![0-9]{4}-[0-9]{2})\.csv$",
)
