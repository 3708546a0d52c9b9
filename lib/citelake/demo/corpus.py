"""Generates the demo corpus: its works, which sources list them, and who cites whom."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from enum import Enum, auto
from functools import cache
from random import Random
from typing import NamedTuple

from citelake.demo import vocabulary
from citelake.demo.vocabulary import PUBLISHER, REPOSITORY, Journal, Person
from citelake.identifiers.works import with_check_digit

WORK_COUNT = 1500
FIRST_YEAR, LAST_YEAR = 1995, 2024
_FULL_TEXT_COUNT = 6
_RETRACTED_COUNT = 5
_PREPRINT_COUNT = 18
_ENTRY_COUNT = 8


class Form(Enum):
    """Says how a reference names the work that it cites."""

    DOI = auto()
    PMID = auto()
    SOURCE_ID = auto()
    DOI_IN_TEXT = auto()
    FIELDS = auto()
    TEXT = auto()
    ALIAS = auto()


class Event(NamedTuple):
    """What a notice did to a work."""

    nature: str  # as Retraction Watch spells it
    day: date
    notice_doi: str


@dataclass(eq=False)
class Work:
    number: int
    kind: str  # article, preprint, dataset, thesis, book or entry
    title: str
    authors: list[Person]
    year: int
    journal: Journal | None = None
    doi: str | None = None
    sources: set[str] = field(default_factory=set)  # empty for a work outside the corpus
    references: dict[str, list["Citation"]] = field(default_factory=dict)  # by source
    subject: str = ""
    alias: str | None = None
    events: list[Event] = field(default_factory=list)  # the oldest first
    published_as: "Work | None" = None  # a preprint's article
    declares_version: bool = False  # whether a preprint's record names its article

    @property
    def is_retracted(self) -> bool:
        return bool(self.events) and self.events[-1].nature == "Retraction"

    @property
    def isbn(self) -> str:
        # No agency has the group 979-9.
        return with_check_digit(f"9799{self.number:08}")

    @property
    def pmid(self) -> str | None:
        # Like the other identifiers here, it is far above any that has been issued.
        return str(990_000_000 + self.number) if "pubmed" in self.sources else None

    @property
    def volume(self) -> str:
        return str(self.year - FIRST_YEAR + 1)

    @property
    def issue(self) -> str:
        return str(1 + self.number % 4)

    @property
    def pages(self) -> tuple[str, str]:
        first_page = 1 + self.number % 97 * 13
        return str(first_page), str(first_page + 4 + self.number % 9)

    @property
    def url(self) -> str:
        host = self.journal.host if self.journal else "repository.example.org"
        return f"https://{host}/{self.kind}/{self.number}"

    @property
    def abstract(self) -> str:
        if self.number % 7:
            return "A synthetic record."
        return f"A synthetic record. Code: https://gitlab.example.org/demo/study-{self.number}."


class Citation(NamedTuple):
    cited: Work
    form: Form
    style: int  # picks the citation style of a string

    @property
    def text(self) -> str:
        """Returns the citation as a reference list prints it."""
        work, styles = self.cited, vocabulary.CITATION_STYLES
        name, separator, pattern = styles[self.style % len(styles)]
        names = separator.join(
            name.format(given=person.given, initial=person.given[0], family=person.family)
            for person in work.authors[:3]
        )
        text = (pattern if work.journal else vocabulary.STYLE_WITHOUT_JOURNAL).format(
            names=f"{names} et al" if len(work.authors) > 3 else names,
            title=work.title,
            year=work.year,
            journal=work.journal and work.journal.title,
            short=work.journal and work.journal.abbreviation,
            volume=work.volume,
            issue=work.issue,
            pages="–".join(work.pages),
            first_page=work.pages[0],
            publisher=PUBLISHER if work.kind == "book" else REPOSITORY,
        )
        return f"{text} doi:{work.doi}." if self.form is Form.DOI_IN_TEXT else text


class Corpus(NamedTuple):
    works: list[Work]
    withdrawn: Work  # PubMed lists it, and deletes it in an update

    def listed_by(self, source: str) -> list[Work]:
        return [work for work in self.works if source in work.sources]


# A repeated form is likelier.
_FORMS = {
    "crossref": (*[Form.DOI] * 5, Form.DOI_IN_TEXT, *[Form.FIELDS, Form.TEXT] * 2),
    "datacite": (Form.DOI,),
    "dblp": (Form.SOURCE_ID,),
    "openalex": (Form.SOURCE_ID,),
    "pubmed": (Form.PMID, Form.PMID, Form.TEXT),
    "fatcat": (Form.DOI, Form.FIELDS),
    "tei": (Form.FIELDS,),
    "jats": (Form.DOI, Form.TEXT),
    "wikipedia": (Form.FIELDS, Form.FIELDS, Form.TEXT),
}
# The share of a source's records that have their references.
_WITH_REFERENCES = {"crossref": 0.7, "dblp": 0.3, "openalex": 0.6, "pubmed": 0.6, "fatcat": 0.5}


@cache
def corpus() -> Corpus:
    generator = _Generator(Random(2025))
    years = range(FIRST_YEAR, LAST_YEAR + 1)
    # Each year brings more works than the last.
    drawn = generator.random.choices(years, [year - 1985 for year in years], k=WORK_COUNT)
    works = [generator.work(year) for year in sorted(drawn)]
    articles = [work for work in works if "crossref" in work.sources]
    for source in ("tei", "jats"):
        for work in generator.random.sample(articles[-300:], _FULL_TEXT_COUNT):
            work.sources.add(source)
    books = generator.cite(works)

    withdrawn = generator.article(LAST_YEAR, vocabulary.JOURNALS[0])
    withdrawn.sources = {"pubmed"}

    lists = (work.references.get("crossref", ()) for work in works)
    citation_counts = Counter(one.cited for citations in lists for one in citations)
    popular = [work for work, _ in citation_counts.most_common() if "crossref" in work.sources]
    _give_alias(popular[0], works)
    _retract(popular[10 : 10 + _RETRACTED_COUNT])
    preprints = generator.preprints(popular[20 : 20 + _PREPRINT_COUNT], works)
    for book in books[::2]:
        book.sources = {"openlibrary"}
    entries = generator.entries(popular[40:], books)
    return Corpus(works + preprints + books[::2] + entries, withdrawn)


def _give_alias(aliased: Work, works: list[Work]) -> None:
    """Give a work a second DOI, which every other reference by DOI then uses."""
    aliased.alias = f"10.5555/demo.alias.{aliased.number}"
    for work in works[::2]:
        for place, citation in enumerate(citations := work.references.get("crossref", [])):
            if citation.cited is aliased and citation.form is Form.DOI:
                citations[place] = citation._replace(form=Form.ALIAS)


def _retract(works: list[Work]) -> None:
    """Retract the works some years after they appeared, and reinstate the last."""
    for work in works:
        work.sources.add("retractionwatch")
        day = date(min(work.year + 8, LAST_YEAR - 1), 6, 15)
        work.events.append(Event("Retraction", day, f"{work.doi}.retraction"))
    later = day.replace(year=day.year + 1)
    work.events.append(Event("Reinstatement", later, f"{work.doi}.reinstatement"))


class _Generator:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.count = 0
        self.topics: set[tuple[str, ...]] = set()
        self.people = [self._person(number) for number in range(900)]

    def work(self, year: int) -> Work:
        kind = self.random.choices(("article", "dataset", "thesis"), (78, 16, 6))[0]
        if kind == "article":
            journal = self.random.choice(vocabulary.JOURNALS)
            work = self.article(year, journal)
            work.sources = self._sources_of_article(journal)
            return work
        work = self._new_work(kind, year, self.random.choice(list(vocabulary.SUBJECTS)))
        if kind == "dataset":
            work.doi = f"10.5072/demo.data.{work.number}"
            work.sources = {"datacite"} | self._some(openalex=0.3, oai=0.15, fatcat=0.1)
        else:
            work.authors = work.authors[:1]
            work.sources = {"oai"}
        return work

    def article(self, year: int, journal: Journal) -> Work:
        work = self._new_work("article", year, journal.field)
        work.journal = journal
        work.doi = f"10.5555/demo.{year}.{work.number}"
        return work

    def cite(self, works: list[Work]) -> list[Work]:
        """Add references, and return the cited books. Popular works gain more citations."""
        outside = [self.article(FIRST_YEAR, journal) for journal in vocabulary.JOURNALS * 5]
        outside += (books := [self._book() for _ in range(30)])
        pool: list[Work] = []
        for work in works:
            wanted = self.random.randint(4, 12) if work.journal else self.random.randint(0, 2)
            cited = list(dict.fromkeys(self.random.sample(pool, min(wanted, len(pool)))))
            pool += [*cited, *[work] * (3 if work.journal else 1)]
            cited += self.random.sample(outside, self.random.randint(0, 2))
            for source, forms in _FORMS.items():
                if source in work.sources and self._chance(_WITH_REFERENCES.get(source, 1)):
                    work.references[source] = self._citations(source, forms, cited)
            if "crossref" in work.references and work.number % 150 == 0:
                work.references["crossref"].append(Citation(work, Form.DOI, 0))
        return books

    def entries(self, articles: list[Work], books: list[Work]) -> list[Work]:
        """Make entries of an encyclopedia, each of which cites some of these works."""
        subjects = [subject for listed in vocabulary.SUBJECTS.values() for subject in listed]
        entries = []
        for subject in self.random.sample(subjects, _ENTRY_COUNT):
            self.count += 1
            cited = self.random.sample(articles, 4) + self.random.sample(books, 3)
            entry = Work(self.count, "entry", subject.capitalize(), [], LAST_YEAR)
            entry.sources = {"wikipedia"}
            entry.references["wikipedia"] = self._citations("wikipedia", _FORMS["wikipedia"], cited)
            entries.append(entry)
        return entries

    def preprints(self, articles: list[Work], works: list[Work]) -> list[Work]:
        """Make a preprint of each article, which one later work cites."""
        preprints = []
        citing = [work for work in works if "crossref" in work.references]
        for place, article in enumerate(articles):
            self.count += 1
            title = f"{article.title}: first results" if place % 3 == 1 else article.title
            preprint = Work(self.count, "preprint", title, article.authors, article.year - 1)
            preprint.doi, preprint.sources = f"10.5072/demo.preprint.{self.count}", {"datacite"}
            preprint.subject = article.subject
            preprint.published_as, preprint.declares_version = article, place % 2 == 0
            later = self.random.choice([work for work in citing if work.year >= article.year])
            later.references["crossref"].append(Citation(preprint, Form.DOI, 0))
            preprints.append(preprint)
        return preprints

    def _citations(self, source: str, forms: tuple[Form, ...], cited: list[Work]) -> list[Citation]:
        style = self.random.randrange(100)
        citations = []
        for work in cited:
            if possible := [form for form in forms if _can_name(work, form, source)]:
                citations.append(Citation(work, self.random.choice(possible), style))
        return citations

    def _sources_of_article(self, journal: Journal) -> set[str]:
        indexes = {"pubmed"} if journal.field == "life" else set()
        indexes |= {"dblp"} if journal.field == "computing" else set()
        indexes |= {"doaj"} if journal.is_open else set()
        if self._chance(0.08):
            # A DOI from another registry, which just one source has come across.
            return {self.random.choice([*sorted(indexes), "openalex", "oai"])}
        others = self._some(openalex=0.9, fatcat=0.2, oai=0.5 if journal.is_open else 0.08)
        return {"crossref"} | (indexes | others if self._chance(0.93) else set())

    def _new_work(self, kind: str, year: int, field_name: str) -> Work:
        self.count += 1
        authors = self.random.sample(self.people, self.random.choice((1, 2, 2, 3, 3, 4, 6)))
        return Work(self.count, kind, self._title(field_name), authors, year, subject=field_name)

    def _title(self, field_name: str) -> str:
        choice = self.random.choice
        while True:
            subject, other = self.random.sample(vocabulary.SUBJECTS[field_name], 2)
            setting = choice(vocabulary.SETTINGS[field_name])
            if (topic := (*sorted((subject, other)), setting)) not in self.topics:
                break
        self.topics.add(topic)
        title = choice(vocabulary.TITLE_PATTERNS).format(
            subject=subject,
            other=other,
            setting=setting,
            quality=choice(vocabulary.QUALITIES),
            method=choice(vocabulary.METHODS),
        )
        return title[0].upper() + title[1:]

    def _book(self) -> Work:
        field_name = self.random.choice(list(vocabulary.SUBJECTS))
        book = self._new_work("book", self.random.randint(1960, FIRST_YEAR), field_name)
        subject = self.random.choice(vocabulary.SUBJECTS[field_name])
        pattern = self.random.choice(vocabulary.BOOK_PATTERNS)
        book.title = pattern.format(subject=subject).capitalize()
        return book

    def _person(self, number: int) -> Person:
        return Person(
            given=self.random.choice(vocabulary.GIVEN_NAMES),
            family=self.random.choice(vocabulary.FAMILY_NAMES),
            orcid=f"0000-0000-0000-{number:04}" if self._chance(0.3) else None,
        )

    def _some(self, **shares: float) -> set[str]:
        return {source for source, share in shares.items() if self._chance(share)}

    def _chance(self, share: float) -> bool:
        return self.random.random() < share


def _can_name(work: Work, form: Form, source: str) -> bool:
    if form in (Form.DOI, Form.DOI_IN_TEXT):
        return work.doi is not None
    if form in (Form.PMID, Form.SOURCE_ID):
        return source in work.sources
    return True
