"""A small corpus whose records change in every way that matters to the graph."""

from itertools import count

from citelake.matching.keys import MAX_BLOCK
from tests.helpers import crossref_work, write_lines

WORDS = [
    *("tidal", "mixing", "nutrient", "lagoon", "hedge", "field", "moss", "growth", "ring", "wall"),
    *("heron", "migration", "salt", "marsh", "sediment", "orchard", "pollen", "winter", "drought"),
]
NAMES = ["Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Rowan", "Willow"]
COMMON_TITLE = "Proceedings and transactions of the yearly general meeting"


class Corpus:
    """Each method in CHANGES alters the records, and `write` saves what has to be ingested."""

    def __init__(self, folder, random):
        self.folder, self.random = folder, random
        self.numbers, self.clock = count(1), count(1)
        # Some works are cited long before they are registered.
        self.works = [self._new_work() for _ in range(60)]
        self.crossref = {work["DOI"]: work for work in self.works[:45]}
        for work in self.crossref.values():
            work["reference"] = self._bibliography()
        self.common = [self._new_work(title=[COMMON_TITLE]) for _ in range(MAX_BLOCK + 1)]
        self.crossref |= {work["DOI"]: work for work in self.common[1:]}
        self.pubmed = {pmid: self._new_article(pmid) for pmid in range(1, 9)}
        self.overrides = []
        self.written, self.commands = {}, []

    def add_work(self):
        work = self.random.choice([w for w in self.works if w["DOI"] not in self.crossref])
        self.crossref[work["DOI"]] = work | {"reference": self._bibliography()}

    def add_lookalike(self):
        changed = {"DOI": f"10.5555/{next(self.numbers)}", "volume": "77", "page": "5"}
        self.crossref[changed["DOI"]] = self._some_work() | changed

    def add_duplicate(self):
        doi = f"10.5555/0{next(self.numbers)}"
        self.crossref[doi] = self._some_work() | {"DOI": doi, "reference": []}

    def delete_work(self):
        del self.crossref[self._some_work()["DOI"]]

    def change_year(self):
        self._some_work()["issued"] = {"date-parts": [[self.random.randint(1990, 2020)]]}

    def change_title(self):
        self._some_work()["title"] = [self._title()]

    def restamp(self):
        for work in self.crossref.values():
            work.pop("indexed", None)  # `write` gives it a new one

    def change_bibliography(self):
        references = self._some_work().setdefault("reference", [])
        references[: self.random.randint(0, 2)] = self._bibliography()[:1]

    def change_reference_before_ibid(self):
        lists = [work.get("reference", []) for work in self.crossref.values()]
        places = [
            (own, at) for own in lists for at, one in enumerate(own[1:]) if "Ibid" in str(one)
        ]
        references, at = self.random.choice(places)
        references[at] = self._reference()

    def toggle_overfull_key(self):
        work = self.common[0]
        if not self.crossref.pop(work["DOI"], None):
            self.crossref[work["DOI"]] = work

    def toggle_alias(self):
        work = next((w for w in self.crossref.values() if "aliases" in w), None)
        if work and self.random.random() < 0.5:
            del work["aliases"]
        else:
            self._some_work()["aliases"] = [self.random.choice(self.works)["DOI"]]

    def retract(self):
        update = {"DOI": self._some_work()["DOI"], "type": "retraction"}
        notice = self._new_work(title=["Retraction"], **{"update-to": [update]})
        self.crossref[notice["DOI"]] = notice

    def give_article_a_doi(self):
        if self.pubmed:
            article = self.random.choice(list(self.pubmed.values()))
            article["doi"] = self.random.choice(self.works)["DOI"]

    def delete_article(self):
        if self.pubmed:
            del self.pubmed[self.random.choice(list(self.pubmed))]

    def add_article(self):
        pmid = self.random.randint(1, 12)
        self.pubmed[pmid] = self._new_article(pmid)

    def add_override(self):
        citing = self._some_work()
        reference = self.random.choice(citing.get("reference") or [{}])
        cited = self.random.choice(self.works)["DOI"]
        if "DOI" in reference:
            self.overrides.append(["forbid", citing["DOI"], "", reference["DOI"]])
        words = " ".join(reference.get("unstructured", "Alder").replace(",", "").split()[:3])
        self.overrides.append(["force", citing["DOI"], words, cited])
        # A file with a link from a work to itself is refused.
        self.overrides = [row for row in self.overrides if row[1] != row[3]]

    def toggle_overridden_work(self):
        if self.overrides:
            doi = self.random.choice(self.overrides)[self.random.choice([1, 3])]
            if not self.crossref.pop(doi, None):
                self.crossref[doi] = self._new_work() | {"DOI": doi}

    def remove_override(self):
        self.overrides = self.overrides[1:]

    def drop_pubmed(self):
        if any(source == "pubmed" for source, _ in self.written):
            self.commands.append(["drop", "pubmed"])
            self.written = {key: one for key, one in self.written.items() if key[0] != "pubmed"}
            self.pubmed = {}

    def compact(self):
        self.commands.append(["compact"])

    def write(self):
        """Writes what has changed, and returns the commands that bring a lake's records there."""
        now, before = next(self.clock), self.written
        self.written = {("crossref", doi): repr(one) for doi, one in self.crossref.items()}
        self.written |= {("pubmed", pmid): repr(one) for pmid, one in self.pubmed.items()}
        changed = {key for key, content in self.written.items() if before.get(key) != content}
        gone = before.keys() - self.written.keys()

        for source, doi in changed:
            if source == "crossref":
                self.crossref[doi]["indexed"] = {"date-time": f"{2020 + now}-01-01T00:00:00Z"}
                self.written[source, doi] = repr(self.crossref[doi])
        # Crossref has no deletions, so only a full dump removes a record.
        flags = ["--replace", "--force"] if any(key[0] == "crossref" for key in gone) else []
        works = [one for doi, one in self.crossref.items() if flags or ("crossref", doi) in changed]
        commands, self.commands = self.commands, []
        if works:
            dump = write_lines(self.folder / f"crossref-{now}.jsonl", works)
            commands.append(["ingest", "crossref", dump, *flags])

        articles = [_xml(one) for pmid, one in self.pubmed.items() if ("pubmed", pmid) in changed]
        deleted = [
            f"<PMID>{pmid}</PMID>" for source, pmid in sorted(gone, key=str) if source == "pubmed"
        ]
        if articles or deleted:
            deletions = f"<DeleteCitation>{''.join(deleted)}</DeleteCitation>" if deleted else ""
            dump = self.folder / f"pubmed25n{now:04}.xml"
            dump.write_text(f"<PubmedArticleSet>{''.join(articles)}{deletions}</PubmedArticleSet>")
            commands.append(["ingest", "pubmed", dump])
        return commands

    def write_overrides(self):
        file = self.folder / "overrides.csv"
        rows = [["action", "citing", "reference", "cited"], *self.overrides]
        file.write_text("".join(",".join(row) + "\n" for row in rows))
        return file

    def _some_work(self):
        listed = [doi for doi in self.crossref if any(doi == work["DOI"] for work in self.works)]
        return self.crossref[self.random.choice(listed)]

    def _title(self):
        return " ".join(self.random.sample(WORDS, 6)).capitalize()

    def _new_work(self, **fields):
        described = {
            "author": [{"given": "A.", "family": self.random.choice(NAMES)}],
            "issued": {"date-parts": [[self.random.randint(1990, 2020)]]},
            "container-title": ["Journal of Hedge Studies"],
            "volume": str(self.random.randint(1, 60)),
            "page": str(self.random.randint(1, 900)),
        }
        work = crossref_work(f"w.{next(self.numbers)}", self._title(), **described) | fields
        return work | {"text": _cite(work, self.random.random() < 0.5)}

    def _new_article(self, pmid):
        work = self.random.choice(self.works)
        cited = [self.random.choice(self.works)["text"] for _ in range(3)]
        title, year = work["title"][0], work["issued"]["date-parts"][0][0]
        return {"pmid": pmid, "doi": None, "title": title, "year": year, "cited": cited}

    def _bibliography(self):
        return [self._reference() for _ in range(self.random.randint(2, 8))]

    def _reference(self):
        work = self.random.choice(self.works)
        return self.random.choice(
            [
                *[{"unstructured": work["text"]}] * 3,
                {"DOI": work["DOI"]},
                {"DOI": self.random.choice(self.works)["DOI"], "unstructured": work["text"]},
                {"DOI": f"{work['DOI']}x", "unstructured": work["text"]},
                {"unstructured": f"{work['text']} doi:{work['DOI']}"},
                {"DOI": "10.5555/unknown", "unstructured": f"PMID: {self.random.randint(1, 12)}"},
                {"unstructured": "Ibid., p. 7."},
                {"unstructured": f"{COMMON_TITLE}."},
            ]
        )


CHANGES = [name for name in vars(Corpus) if not name.startswith(("_", "write"))]


def _cite(work, with_numbers):
    year = work["issued"]["date-parts"][0][0]
    numbers = f" Journal of Hedge Studies {work['volume']}, {work['page']}." if with_numbers else ""
    return f"{work['author'][0]['family']} A ({year}) {work['title'][0]}.{numbers}"


def _xml(article):
    doi = f'<ArticleId IdType="doi">{article["doi"]}</ArticleId>' if article["doi"] else ""
    cited = "".join(
        f"<Reference><Citation>{text}</Citation></Reference>" for text in article["cited"]
    )
    return f"""<PubmedArticle><MedlineCitation><PMID Version="1">{article["pmid"]}</PMID><Article>
        <Journal><JournalIssue><PubDate><Year>{article["year"]}</Year></PubDate></JournalIssue>
        </Journal><ArticleTitle>{article["title"]}</ArticleTitle></Article></MedlineCitation>
        <PubmedData><ArticleIdList>{doi}</ArticleIdList><ReferenceList>{cited}</ReferenceList>
        </PubmedData></PubmedArticle>"""
