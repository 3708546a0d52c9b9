"""Formats a work as a record of each JSON source."""

from typing import Any

from citelake.demo.corpus import Citation, Form, Work
from citelake.demo.vocabulary import FUNDERS, PUBLISHER, REPOSITORY, Person

Json = dict[str, Any]


def crossref(work: Work, day: str) -> Json:
    assert work.journal
    turn = work.number % (2 * len(FUNDERS))  # half of the works have no funder
    grant = {"DOI": f"10.5555/demo.funder.{turn}", "award": [f"DEMO-{work.number}"]}
    return {
        "DOI": work.doi,
        "type": "journal-article",
        "indexed": {"date-time": f"{day}T00:00:00Z"},
        "deposited": {"date-time": f"{day}T00:00:00Z"},
        "title": [work.title],
        "author": list(map(_crossref_author, work.authors)),
        "issued": {"date-parts": [[work.year]]},
        "publisher": PUBLISHER,
        "container-title": [work.journal.title],
        "short-container-title": [work.journal.abbreviation],
        "ISSN": [work.journal.issn],
        "volume": work.volume,
        "issue": work.issue,
        "page": "-".join(work.pages),
        "abstract": f"<jats:p>{work.abstract}</jats:p>",
        "resource": {"primary": {"URL": work.url}},
        "reference": [
            {"key": f"ref{number}", **_crossref_reference(citation)}
            for number, citation in enumerate(work.references.get("crossref", ()), 1)
        ],
        "references-count": len(work.references.get("crossref", ())),
        "language": "en",
        "subject": [work.subject],
        "license": [{"URL": f"https://{work.journal.host}/terms", "content-version": "tdm"}],
        "funder": [{"name": FUNDERS[turn], **grant}] if turn < len(FUNDERS) else [],
        "aliases": [work.alias] if work.alias else [],
        "updated-by": [
            {
                "DOI": event.notice_doi,
                "type": event.nature.lower(),
                "source": "publisher",
                "updated": {"date-parts": [event.day.timetuple()[:3]]},
            }
            # Only Retraction Watch knows of the reinstatement.
            for event in work.events[:1]
        ],
    }


def _crossref_author(person: Person) -> Json:
    names = {"given": person.given, "family": person.family, "ORCID": person.orcid}
    return names | {"affiliation": [{"name": person.institution.name}]}


def _crossref_reference(citation: Citation) -> Json:
    cited = citation.cited
    if citation.form in (Form.DOI, Form.ALIAS):
        doi = cited.alias if citation.form is Form.ALIAS else cited.doi
        return {"DOI": doi, "doi-asserted-by": "publisher"}
    if citation.form is not Form.FIELDS:
        return {"unstructured": citation.text}
    fields = {"author": cited.authors[0].family, "year": str(cited.year)}
    if not cited.journal:
        isbn = {"ISBN": cited.isbn} if cited.kind == "book" else {}
        return fields | {"volume-title": cited.title} | isbn
    return fields | {
        "article-title": cited.title,
        "journal-title": cited.journal.abbreviation,
        "volume": cited.volume,
        "first-page": cited.pages[0],
    }


def datacite(work: Work, day: str) -> Json:
    related = [("References", one.cited.doi) for one in work.references.get("datacite", ())]
    if work.published_as and work.declares_version:
        related.append(("IsVersionOf", work.published_as.doi))
    attributes = {
        "doi": work.doi,
        "state": "findable",
        "updated": f"{day}T00:00:00Z",
        "types": {"resourceTypeGeneral": work.kind.title()},
        "titles": [{"title": work.title}],
        "creators": [
            {"name": f"{person.family}, {person.given}", "nameType": "Personal"}
            for person in work.authors
        ],
        "publisher": REPOSITORY,
        "publicationYear": work.year,
        "url": work.url,
        "descriptions": [{"description": work.abstract, "descriptionType": "Abstract"}],
        "relatedIdentifiers": [
            {"relationType": name, "relatedIdentifierType": "DOI", "relatedIdentifier": doi}
            for name, doi in related
        ],
        "rightsList": [{"rightsIdentifier": "cc0-1.0"}],
    }
    return {"id": work.doi, "type": "dois", "attributes": attributes}


def doaj(work: Work, day: str) -> Json:
    assert work.journal
    bibjson = {
        "title": work.title,
        "year": str(work.year),
        "start_page": work.pages[0],
        "end_page": work.pages[1],
        "identifier": [{"type": "doi", "id": work.doi}, {"type": "eissn", "id": work.journal.issn}],
        "author": [{"name": person.name} for person in work.authors],
        "link": [{"type": "fulltext", "url": f"{work.url}.pdf"}],
        "journal": {
            "title": work.journal.title,
            "publisher": PUBLISHER,
            "volume": work.volume,
            "number": work.issue,
            "license": [{"type": "CC BY"}],
        },
    }
    return {"id": f"{work.number:032x}", "last_updated": f"{day}T00:00:00Z", "bibjson": bibjson}


def openalex(work: Work, day: str) -> Json:
    source = work.journal and {"display_name": work.journal.title, "issn_l": work.journal.issn}
    first, last = work.pages
    biblio = {"volume": work.volume, "issue": work.issue, "first_page": first, "last_page": last}
    return {
        "id": _openalex_id(work),
        "doi": f"https://doi.org/{work.doi}",
        "ids": {"pmid": work.pmid and f"https://pubmed.ncbi.nlm.nih.gov/{work.pmid}"},
        "updated_date": f"{day}T00:00:00.000000",
        "type": work.kind,
        "title": work.title,
        "authorships": list(map(_openalex_authorship, work.authors)),
        "publication_year": work.year,
        "biblio": biblio if work.journal else {},
        "primary_location": {"landing_page_url": work.url, "source": source},
        "referenced_works": [
            _openalex_id(one.cited) for one in work.references.get("openalex", ())
        ],
        "is_retracted": work.is_retracted,
    }


def _openalex_authorship(person: Person) -> Json:
    name, ror, country = person.institution
    return {
        "author": {"display_name": person.name, "orcid": person.orcid},
        "institutions": [{"display_name": name, "ror": ror, "country_code": country}],
    }


def _openalex_id(work: Work) -> str:
    return f"https://openalex.org/W{990_000_000_000 + work.number}"


def fatcat(work: Work) -> Json:
    release: Json = {
        "ident": f"syntheticrelease{work.number:010}",
        "work_id": f"syntheticwork{work.number:013}",
        "state": "active",
        "ext_ids": {"doi": work.doi, "pmid": work.pmid},
        "release_type": "article-journal" if work.journal else "dataset",
        "title": work.title,
        "contribs": [{"role": "author", "raw_name": person.name} for person in work.authors],
        "release_year": work.year,
        "files": [{"urls": [{"url": f"https://archive.example.net/{work.number}.pdf"}]}],
        "refs": [_fatcat_reference(citation) for citation in work.references.get("fatcat", ())],
    }
    if work.journal:
        release["container"] = {"name": work.journal.title, "issnl": work.journal.issn}
        release |= {"volume": work.volume, "issue": work.issue, "pages": "-".join(work.pages)}
    return release


def _fatcat_reference(citation: Citation) -> Json:
    cited = citation.cited
    if citation.form is Form.DOI:
        return {"extra": {"doi": cited.doi}}
    container = cited.journal and cited.journal.title
    fields = {"title": cited.title, "year": cited.year, "container_name": container}
    return fields | {"extra": {"authors": [person.name for person in cited.authors]}}


def openlibrary(book: Work) -> list[Json]:
    """Returns the objects of the book's work, its edition and its authors."""
    number = 990_000_000 + 10 * book.number
    authors = [
        {"key": f"/authors/OL{key}A", "type": {"key": "/type/author"}, "name": person.name}
        for key, person in enumerate(book.authors, number)
    ]
    work = {
        "key": f"/works/OL{number}W",
        "type": {"key": "/type/work"},
        "title": book.title,
        "authors": [{"author": {"key": author["key"]}} for author in authors],
    }
    edition = {
        "key": f"/books/OL{number}M",
        "type": {"key": "/type/edition"},
        "title": book.title,
        "publishers": [PUBLISHER],
        "publish_date": str(book.year),
        "isbn_13": [book.isbn],
        "works": [{"key": work["key"]}],
    }
    return [edition, work, *authors]
