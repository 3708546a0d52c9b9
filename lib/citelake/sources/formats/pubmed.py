"""Reads PubMed's articles, books and deletions, and the retired MEDLINE format."""

import re
from collections.abc import Iterator

from citelake.identifiers.doi import find_dois, repair_doi
from citelake.identifiers.works import normalize_pmcid, normalize_pmid
from citelake.schema.record import Affiliation, Author, Funder, Notice, Record, Reference
from citelake.sources.cleaning import dates, fields, people, relations
from citelake.sources.cleaning.fields import first
from citelake.sources.cleaning.vocabularies import first_language
from citelake.sources.problems import NO_IDENTIFIER, BadRecord
from citelake.sources.source import Deletion, Entry, Origin, Source, XmlFormat
from citelake.sources.xml_elements import Element, by_attribute, content, text_at, texts_at

_FILE_NAME = re.compile(r"(?:pubmed|medline)([0-9]{2}n[0-9]{4})[^/]*$")
_MEDLINE_DATE = re.compile(r"([0-9]{4}) ([A-Z][a-z]{2})")
# NLM renames its publication types, but keeps their identifiers. The oldest files have only names.
_RETRACTED = {"D016441", "Retracted Publication"}
_TYPES = {
    "retraction": {"D016440", "Retraction of Publication", "Retraction Notice"},
    "expression-of-concern": {"D000075742", "Expression of Concern"},
    "correction": {"D016425", "Published Erratum"},
    "posted-content": {"Preprint"},
}

# The values of RefType among the comments and corrections.
_ON_THE_WORK = {
    "RetractionIn": "retraction",
    "RetractedandRepublishedIn": "retraction",
    "PartialRetractionIn": "partial_retraction",
    "ExpressionOfConcernIn": "expression_of_concern",
    "ErratumIn": "correction",
}
_ON_THE_NOTICE = {
    "RetractionOf": "retraction",
    "RetractedandRepublishedFrom": "retraction",
    "PartialRetractionOf": "partial_retraction",
    "ExpressionOfConcernFor": "expression_of_concern",
    "ErratumFor": "correction",
}
_RELATIONS = {
    "UpdateIn": "is-previous-version-of",
    "UpdateOf": "is-new-version-of",
    "RepublishedIn": "is-replaced-by",
    "RepublishedFrom": "replaces",
    "CorrectedandRepublishedIn": "is-replaced-by",
    "CorrectedandRepublishedFrom": "replaces",
}
_LINK_TYPES = {*_ON_THE_WORK, *_ON_THE_NOTICE, *_RELATIONS}
# In `Periodontol 2000. 2010 Feb 6;375(9713):445`, the first year is part of the journal's name.
_CITED_DATE = re.compile(
    r"[ .]([12][0-9]{3})(?: ([A-Z][a-z]{2})[a-z]*(?: ([0-9]{1,2})\b)?|[;:]|\.?$)"
)


def read(element: Element, origin: Origin) -> Iterator[Entry]:
    if element.tag in ("DeleteCitation", "DeleteDocument"):
        for pmid in element.iterchildren("PMID"):
            if record_id := normalize_pmid(pmid.text):
                yield Deletion(record_id, _version(pmid, dates.ALWAYS_NEWEST, origin))
    else:
        yield _record(element, origin)


def file_number(path: str) -> str | None:
    """Returns the year and number in the name of one of NLM's files, such as `26n0001`."""
    name = _FILE_NAME.search(path)
    return name[1] if name else None


def _version(pmid: Element, revised: str, origin: Origin) -> str:
    """Returns a version that sorts in NLM's order or, in a file of another name, by date.

    `ingest.current` compares the two kinds.
    """
    number = pmid.get("Version", "1")
    # A later version of an article outranks an earlier one, even if that is revised afterwards.
    rank = f"v{number if number.isdigit() else 1:0>3}-"
    if name := file_number(origin.path):
        # The year comes first, since its baseline replaces all before it.
        return f"20{name[:2]}-00-{rank}{name[2:]}-{origin.offset:012}-{revised}"
    return f"{rank}{revised or '0000'}-{origin.offset:012}".removeprefix("v001-")


def _record(element: Element, origin: Origin) -> Record:
    citation = next(element.iter("MedlineCitation", "BookDocument"), element)
    pmid = citation.find("PMID")
    record_id = normalize_pmid(content(pmid))
    if record_id is None:
        raise BadRecord(NO_IDENTIFIER)
    is_book = citation.tag == "BookDocument"
    article = next(citation.iterchildren("Article"), citation)
    ids = by_attribute(element, "*/ArticleIdList/ArticleId", "IdType")
    locations = {
        location.get("EIdType"): content(location)
        for location in reversed(article.findall("ELocationID"))
        if location.get("ValidYN") != "N"
    }
    revised = _date(citation.find("DateRevised")) or _date(citation.find("DateCompleted"))
    published = _date(article.find("Book/PubDate" if is_book else "Journal/JournalIssue/PubDate"))
    first_page, last_page = fields.pages(text_at(article, "Pagination/MedlinePgn"))
    title = text_at(article, "ArticleTitle", "VernacularTitle")
    book_title = text_at(article, "Book/BookTitle") if is_book else None
    other_ids = (value for value in texts_at(citation, "OtherID") if value.startswith("PMC"))
    labels = {
        label
        for kind in article.iterfind("PublicationTypeList/PublicationType")
        for label in (kind.get("UI"), content(kind))
    }
    authors, affiliations = people.affiliated(map(_person, _names(article)))
    record = Record(
        record_id=record_id,
        version=_version(pmid, revised or "", origin),
        doi=repair_doi(ids.get("doi")) or repair_doi(locations.get("doi")),
        pmid=record_id,
        pmcid=normalize_pmcid(ids.get("pmc") or ids.get("pmcid") or first(other_ids)),
        type=_type(labels, is_book, title),
        title=title or book_title,
        authors=authors,
        year=dates.year(published),
        published=published,
        publisher=text_at(article, "Book/Publisher/PublisherName") if is_book else None,
        container=text_at(article, "Journal/Title") or (title and book_title),
        container_short=text_at(article, "Journal/ISOAbbreviation")
        or text_at(citation, "MedlineJournalInfo/MedlineTA"),
        issns=fields.issns(
            [text_at(article, "Journal/ISSN"), text_at(citation, "MedlineJournalInfo/ISSNLinking")]
        ),
        volume=text_at(article, "Journal/JournalIssue/Volume"),
        issue=text_at(article, "Journal/JournalIssue/Issue"),
        first_page=first_page or text_at(article, "Pagination/StartPage"),
        last_page=last_page or text_at(article, "Pagination/EndPage"),
        urls=fields.urls((), texts_at(article, "Abstract/AbstractText")),
        refs=[_reference(cited) for cited in element.iter("Reference")] or _legacy_refs(citation),
        language=first_language(texts_at(article, "Language")),
        isbns=fields.isbns(texts_at(article, "Book/Isbn")) if is_book else (),
        abstract=_abstract(article),
        funders=fields.merged_funders(map(_funder, article.iterfind("GrantList/Grant"))),
        affiliations=affiliations or _legacy_affiliations(article, authors),
        subjects=fields.distinct(
            texts_at(citation, "MeshHeadingList/MeshHeading/DescriptorName")
            + texts_at(citation, "KeywordList/Keyword")
        ),
    )
    is_retracted = not labels.isdisjoint(_RETRACTED) and record.type != "retraction"
    _add_links(record, citation, is_retracted)
    return record


def _type(labels: set[str | None], is_book: bool, title: str | None) -> str:
    if is_book:
        return "book-chapter" if title else "book"
    return next((name for name, signs in _TYPES.items() if labels & signs), "journal-article")


def _abstract(article: Element) -> str | None:
    parts = [
        value if (label := part.get("Label", "")) in ("", "UNLABELLED") else f"{label}: {value}"
        for part in article.iterfind("Abstract/AbstractText")
        if (value := content(part))
    ]
    return fields.without_heading(fields.text(" ".join(parts)))


def _funder(grant: Element) -> Funder:
    parts = {part.tag: part.text for part in grant}
    return fields.funder(parts.get("Agency"), awards=[parts.get("GrantID")])


def _date(element: Element | None) -> str | None:
    if element is None:
        return None
    parts = {part.tag: part.text for part in element}
    if free_text := parts.get("MedlineDate"):
        found = _MEDLINE_DATE.match(free_text)
        return dates.from_parts(*found.groups()) if found else dates.from_parts(free_text)
    return dates.from_parts(parts.get("Year"), parts.get("Month"), parts.get("Day"))


def _names(article: Element) -> list[Element]:
    names = article.findall("AuthorList/Author") or article.findall("Book/AuthorList/Author")
    return [name for name in names if name.get("ValidYN") != "N"]


def _person(name: Element) -> tuple[Author | None, list[people.Institution | None]]:
    children = (child for child in name if child.tag != "AffiliationInfo")
    parts = {child.get("Source", child.tag): content(child) for child in children}
    given = parts.get("ForeName") or parts.get("Initials")
    family = parts.get("LastName") or parts.get("CollectiveName")
    institutions = list(map(_institution, name.iterchildren("AffiliationInfo")))
    return people.author(given, family, parts.get("ORCID")), institutions


def _institution(info: Element) -> people.Institution | None:
    parts = {part.get("Source", part.tag): content(part) for part in info}
    return people.institution(parts.get("Affiliation"), parts.get("ROR"))


def _legacy_affiliations(article: Element, authors: list[Author]) -> list[Affiliation]:
    """Reads the first author's affiliation, the only one that files had until 2014."""
    name = people.institution_name(text_at(article, "Affiliation"))
    return [Affiliation(1 if authors else None, name)] if name else []


def _reference(cited: Element) -> Reference:
    ids = {found.get("IdType"): found.text for found in cited.iter("ArticleId")}
    ids["pmid"] = ids.get("pubmed")
    reference = Reference(unstructured=content(next(cited.iterchildren("Citation"), None)))
    return fields.add_identifiers(reference, ids, "pubmed")


def _legacy_refs(citation: Element) -> list[Reference]:
    """Reads references from the comments, where PubMed kept them until 2018."""
    refs = []
    for cited in citation.iterfind("CommentsCorrectionsList/CommentsCorrections[@RefType='Cites']"):
        pmid = normalize_pmid(text_at(cited, "PMID"))
        raw = text_at(cited, "RefSource")
        refs.append(Reference(pmid=pmid, asserted_by=pmid and "pubmed", unstructured=raw))
    return refs


def _add_links(record: Record, citation: Element, is_retracted: bool) -> None:
    """Sets the record's notices and relations. `is_retracted` is what its types say."""
    own, found, links = relations.own_id(record, "pubmed"), [], []
    for link in citation.iterfind("CommentsCorrectionsList/CommentsCorrections"):
        name = link.get("RefType")
        if name not in _LINK_TYPES:
            continue
        doi, pmid, date = _other_side(link)
        if name in _ON_THE_WORK:
            found.append(Notice(_ON_THE_WORK[name], own, doi or pmid, date, "pubmed"))
        elif name in _RELATIONS:
            is_preprint = name == "UpdateIn" and record.type == "posted-content"
            links.append(("is-preprint-of" if is_preprint else _RELATIONS[name], pmid or doi))
        elif work := pmid or doi:
            found.append(Notice(_ON_THE_NOTICE[name], work, own, record.published, "pubmed"))
    if is_retracted and not any(one.kind == "retraction" and one.work == own for one in found):
        found.append(Notice("retraction", own, asserted_by="pubmed"))
    record.notices = fields.distinct(found)
    record.relations = relations.of_record(record.doi, links)


def _other_side(link: Element) -> tuple[str | None, str | None, str | None]:
    """Returns the linked article's DOI and PMID, each with its prefix, and its date."""
    cited = text_at(link, "RefSource") or ""
    dois, pmid = find_dois(cited), normalize_pmid(text_at(link, "PMID"))
    date = _CITED_DATE.search(cited.partition("doi:")[0].rstrip())
    return (
        f"doi:{dois[0]}" if dois else None,
        pmid and f"pmid:{pmid}",
        dates.from_parts(*date.groups()) if date else None,
    )


_MEDLINE = XmlFormat(
    "medline",
    re.compile(rb"<(MedlineCitation|DeleteCitation)[\s>]"),
    (b"MedlineCitationSet",),
    read,
    marker=rb"<MedlineCitation",
    chosen_by=b"<MedlineCitationSet",
)
_PUBMED = XmlFormat(
    "pubmed",
    re.compile(rb"<(PubmedArticle|PubmedBookArticle|DeleteCitation|DeleteDocument)[\s>]"),
    (b"PubmedArticleSet", b"PubmedBookArticleSet"),
    read,
    marker=rb"<Pubmed(?:Book)?Article",
)
SOURCE = Source(
    "pubmed",
    precedence=20,
    authority_on=("pmid", "pmcid", "container_short"),
    xml=(_MEDLINE, _PUBMED),
    side_files=r"_stats\.html$",
    meaning_of_path=file_number,
)
