"""Asks the matcher which works each reference may mean, and compares it with each of them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from citelake.graph.rules import ARXIV_DOI, ISBN
from citelake.graph.verdicts import with_identifiers
from citelake.lists.item import Item
from citelake.lists.values import last_page_of
from citelake.matching import words
from citelake.matching.comparison import CONTRADICTS, compare
from citelake.matching.search import find_pairs
from citelake.matching.works import WORK_SCHEMA
from citelake.resolve.local import LocalIndex, as_table, link_locally
from citelake.schema.arrow import table_of
from citelake.schema.columns import REFERENCE
from citelake.schema.record import Author, Reference
from citelake.verification import statements
from citelake.verification.coverage import Coverage
from citelake.verification.findings import Finding, examine
from citelake.verification.spelling import CLOSE, OTHER, SAME, UNKNOWN
from citelake.verification.statements import Statement, Work

Identifiers = dict[str, str | None]  # those that a reference states, each with its work if known

_TRANSLATED = re.compile(rf"(?i)\bin (?:{words.any_of(words.LANGUAGE)})\b ?[.)\]]")
_YEAR = re.compile(r"^[2-9][0-9]{3}$")
# A translation stands in brackets, after the title or in its place.
_TRANSLATION = re.compile(r"[\[(](?:[^\s\])]+ ){6}")


class Cited(NamedTuple):
    reference: Reference
    item: Item  # which has the fields that the matcher does not read


class Candidates(NamedTuple):
    """All that a catalog has to say of one reference."""

    statement: Statement  # as it is read without a work to go by
    identifiers: Identifiers
    findings: list[Finding]

    @property
    def unknown_identifiers(self) -> list[str]:
        # A DOI is listed both with and without the full stop after it.
        known = {name.rstrip(".") for name, work_id in self.identifiers.items() if work_id}
        known |= {name.replace("arxiv:", ARXIV_DOI) for name in known}
        names = dict.fromkeys(name.rstrip(".") for name in self.identifiers)
        return [name for name in names if name not in known]


def list_candidates(
    references: Sequence[Reference], index: LocalIndex
) -> tuple[list[Identifiers], list[set[str]]]:
    """Returns each reference's identifiers, and the works that they and its text lead to."""
    stated = with_identifiers(table_of(references, pa.schema(REFERENCE)))["identifiers"].to_pylist()
    owners = index.resolve(name for names in stated for name in names)
    identifiers = [{name: owners.get(name) for name in names} for names in stated]
    work_ids = [set(filter(None, one.values())) for one in identifiers]
    pairs = find_pairs(as_table([*references, *map(_as_fields, references)]), index)
    shortlisted = pairs.works.table["work_id"].take(pairs.work).to_pylist()
    for row, work_id in zip(pairs.reference, shortlisted, strict=True):
        work_ids[row % len(references)].add(work_id)
    return identifiers, work_ids


def find_candidates(
    cited: Sequence[Cited], index: LocalIndex, coverage: Coverage
) -> list[Candidates]:
    references = [one.reference for one in cited]
    identifiers, work_ids = list_candidates(references, index)
    rows = [(row, work_id) for row, own in enumerate(work_ids) for work_id in sorted(own)]
    works = index.describe({work_id for _, work_id in rows})
    compared = compare(
        as_table([references[row] for row, _ in rows]),
        pa.Table.from_pylist([works[work_id] for _, work_id in rows], WORK_SCHEMA),
    )

    links = link_locally(references, index)

    found = [Candidates(_read(one, None), identifiers[row], []) for row, one in enumerate(cited)]
    for pair, (row, work_id) in enumerate(rows):
        differing = {name for name, one in compared.fields.items() if one[pair] == CONTRADICTS}
        finding = examine(_read(cited[row], works[work_id]), works[work_id], coverage)
        is_part = compared.is_part[pair] and work_id in identifiers[row].values()
        finding = _amended(finding, references[row], differing, is_part)
        # A chapter is cited with the ISBN of its book.
        named = (one for name, one in identifiers[row].items() if not name.startswith(ISBN))
        finding = finding._replace(
            is_named=work_id in named,
            is_linked=work_id == links[row].work_id,
            is_contradicted=compared.verdict[pair] == CONTRADICTS and not is_part,
        )
        found[row].findings.append(finding)
    return found


def _read(cited: Cited, work: Work | None) -> Statement:
    if statements.has_fields(cited.reference):
        stated = statements.from_fields(cited.reference, work)
        # The reader takes no year that is far in the future.
        year = stated.year or next(map(int, _YEAR.findall(cited.item.values.get("year", ""))), None)
        stated = stated._replace(year=year, last_page=last_page_of(cited.item.values))
    else:
        text = statements.description_in(cited.reference.unstructured or "")
        stated = statements.from_text(text, work)
    return stated._replace(type=cited.item.type or (cited.reference.isbn and "book"))


def _as_fields(reference: Reference) -> Reference:
    """In fields, the matcher also finds a title that is too short for it to notice in a text."""
    if statements.has_fields(reference):
        return Reference()
    stated = statements.from_text(statements.description_in(reference.unstructured or ""), None)
    return Reference(title=stated.title, authors=[Author(None, stated.authors)], year=stated.year)


def _amended(finding: Finding, reference: Reference, differing: set[str], is_part: bool) -> Finding:
    """Adds what the graph's comparison knows, which reads a text in any order."""
    fields, stated = dict(finding.fields), finding.statement
    is_translated = _TRANSLATED.search(f"{reference.unstructured} {reference.title}.")
    is_translated = is_translated or _TRANSLATION.search(stated.title or "")
    if is_translated and fields["title"] != SAME:
        fields["title"] = UNKNOWN
    if is_translated and fields["venue"] >= CLOSE:
        fields["venue"] = UNKNOWN
    if is_part and fields["title"] == OTHER:
        # A chapter that is cited by the identifier of its book.
        fields |= dict.fromkeys(["title", "authors", "venue", "pages"], UNKNOWN)
    elif not stated.title:
        text = reference.unstructured or reference.container or ""
        if "title" in differing:
            fields["title"], stated = OTHER, stated._replace(title=text)
        if "authors" in differing and not stated.authors:
            fields["authors"], stated = OTHER, stated._replace(authors=text)
    return Finding(finding.work, stated, fields)
