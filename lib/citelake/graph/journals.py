"""Decides which ISSNs are one journal, and which of a work's ISSNs belong to another."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import combinations

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from citelake.engine.groups import first_rows
from citelake.matching.ascii_folding import fold
from citelake.matching.venue_names import Name, is_same_name
from citelake.matching.words import LISTS, STOPWORD

# A longer list names a platform's or a series' ISSNs, and would merge different journals.
_MAX_ISSNS = 4
# A series has a name for each of its books.
_MAX_NAMES_PER_LIST = 20
# So many works, and such a share of an ISSN's works, are no slip.
_MIN_WORKS, _MIN_SHARE = 3, 0.1
# Catalogues add a place in brackets, a subtitle after " : " and a parallel title after " = ".
_ADDITION = re.compile(r"\(.*?\)| [:=] .*")
# An "A" names a section.
NAME_STOPWORDS = frozenset(LISTS[STOPWORD].split()) - {"a"}

Issns = tuple[str, ...]


def with_journal_issns(works: DataFrame) -> DataFrame:
    """Adds `journal_issn`, the least ISSN of the work's journal, and drops others from `issns`.

    The distinct lists of ISSNs come to the driver. The ISSN register bounds them, not the lake.
    """
    issns = F.when(F.size("issns") <= _MAX_ISSNS, F.col("issns")).otherwise(F.slice("issns", 1, 1))
    works = works.withColumn("listed", F.array_join(F.array_sort(issns), " ")).drop("issns")
    counts = works.where(F.col("listed") != "").groupBy("listed", "container").count()
    order = F.desc("count"), F.asc_nulls_last("container")
    rows = first_rows(counts, "listed", *order, count=_MAX_NAMES_PER_LIST).drop("place").collect()
    journals = Journals({(tuple(listed.split()), name): count for listed, name, count in rows})

    usual = {row.listed: journals.place(tuple(row.listed.split()), None) for row in rows}
    by_name = [
        (listed, name, place)
        for listed, name, _ in rows
        if (place := journals.place(tuple(listed.split()), name)) != usual[listed]
    ]
    create, kind = works.sparkSession.createDataFrame, "struct<journal:string,issns:array<string>>"
    lists = create(list(usual.items()), f"listed string, usual {kind}")
    names = create(by_name, f"listed string, container string, by_name {kind}")
    placed = works.join(F.broadcast(lists), on="listed", how="left")
    placed = placed.join(F.broadcast(names), on=["listed", "container"], how="left")
    own = F.coalesce("by_name", "usual")
    columns = {"journal_issn": own["journal"], "issns": own["issns"]}
    return placed.withColumns(columns).drop("listed", "usual", "by_name")


class Journals:
    """Groups ISSNs, given the number of works with each sorted list of them and each name."""

    def __init__(self, work_counts: Mapping[tuple[Issns, str | None], int]) -> None:
        self._work_counts = work_counts
        self._words = _words_of([name for _, name in work_counts if name])
        self._names = self._name_issns()
        self._counts: Counter[Issns] = Counter()  # the works with each ISSN, and with each pair
        for (issns, _), count in work_counts.items():
            for chosen in (*combinations(issns, 1), *combinations(issns, 2)):
                self._counts[chosen] += count
        self._journals = self._group()
        self._by_name: defaultdict[Name, set[str]] = defaultdict(set)
        for issn, name in self._names.items():
            self._by_name[name].add(self._journals[issn])

    def place(self, issns: Issns, container: str | None) -> tuple[str, list[str]]:
        """Returns the journal of a work with these ISSNs and this name, and that one's ISSNs."""
        name = self._words.get(container or "", ())
        named = [one for one in issns if is_same_name(name, self._names.get(one, ()))]
        namesakes = self._by_name.get(name, ())
        if not named and len(namesakes) == 1 and self._work_counts[issns, container] < _MIN_WORKS:
            (journal,) = namesakes
        else:
            votes = Counter(self._journals[one] for one in named or issns)
            journal = max(votes, key=lambda one: (votes[one], self._counts[one,], one))
        return journal, [one for one in issns if self._journals[one] == journal]

    def _name_issns(self) -> dict[str, Name]:
        """Gives each ISSN the name that has it most often and most consistently."""
        name_counts: Counter[Name] = Counter()
        shares: defaultdict[tuple[str, Name], float] = defaultdict(float)
        for (issns, container), count in sorted(self._work_counts.items(), key=str):
            if name := self._words.get(container or ""):
                name_counts[name] += count
                for issn in issns:
                    shares[issn, name] += count / len(issns)
        # The best comes last, and so stays.
        return dict(sorted(shares, key=lambda key: (shares[key] ** 2 / name_counts[key[1]], key)))

    def _group(self) -> dict[str, str]:
        """Maps each ISSN to the least one that it is joined to, directly or through others."""
        parents = {issns[0]: issns[0] for issns in self._counts if len(issns) == 1}

        def root(issn: str) -> str:
            while parents[issn] != issn:
                parents[issn] = parents[parents[issn]]
                issn = parents[issn]
            return issn

        pairs = [(issns, count) for issns, count in self._counts.most_common() if len(issns) == 2]
        most: dict[str, int] = {}
        for pair, count in pairs:
            # Two journals can have one name, or none. Then each has a commoner pair of its own.
            is_commonest = count in [most.setdefault(issn, count) for issn in pair]
            if self._is_usual(pair) or (is_commonest and self._names_allow(pair)):
                least, other = sorted(map(root, pair))
                parents[other] = least
        return {issn: root(issn) for issn in parents}

    def _is_usual(self, pair: Issns) -> bool:
        fewer, more = sorted(self._counts[one,] for one in pair)
        return self._counts[pair] >= max(_MIN_WORKS, fewer // 2 + 1, _MIN_SHARE * more)

    def _names_allow(self, pair: Issns) -> bool:
        shorter, longer = sorted((self._names.get(one, ()) for one in pair), key=len)
        # "Nature Physics" is not "Nature", but without works of its own it may be a longer form.
        if self._counts[pair] == min(self._counts[one,] for one in pair):
            longer = longer[: len(shorter)]
        return not shorter or is_same_name(shorter, longer)


def _words_of(containers: list[str]) -> dict[str, Name]:
    folded = fold(pa.array([_ADDITION.sub(" ", one) for one in containers], pa.string()))
    return {
        container: tuple(
            one for one in re.findall(r"\w+", text.lower()) if one not in NAME_STOPWORDS
        )
        for container, text in zip(containers, folded.to_pylist(), strict=True)
    }
