"""Declares what `verify` says of one reference, and how that stands in a table or an entry."""

from typing import Any, NamedTuple

import msgspec

from citelake.lists.bibliography import cite
from citelake.lists.item import Item
from citelake.verification.statements import Statement, Work, full_title
from citelake.verification.verdicts import NOT_FOUND, SLIP, VERIFIED, WRONG, Judgement

COLUMNS = ("verdict", "work", "doi", "title", "differences", "retracted", "published", "note")
_NOTES = ("verdict", "retracted", "published", "note")


class Verification(NamedTuple):
    item: Item
    statement: Statement
    judgement: Judgement

    @property
    def retracted(self) -> bool | None:
        """None if there is no work, or its catalog cannot tell."""
        return self.judgement.work["is_retracted"] if self.judgement.work else None

    @property
    def plain_work(self) -> Work | None:
        """A wrong reference may mean another work than the one that it is compared with."""
        return self.judgement.work if self.judgement.verdict in (VERIFIED, SLIP) else None

    @property
    def fails(self) -> bool:
        return self.judgement.verdict in (WRONG, NOT_FOUND) or bool(self.retracted)

    @property
    def needs_reading(self) -> bool:
        is_flagged = self.retracted or self.judgement.published
        return self.judgement.verdict != VERIFIED or bool(is_flagged)

    @property
    def text(self) -> str:
        """The reference in one line."""
        if (reference := self.item.reference) is None:
            return self.item.raw
        fields = cite(msgspec.to_builtins(reference)).replace(", others.", " et al.")
        identifiers = [reference.doi, reference.pmid, reference.arxiv, reference.url]
        return next(filter(None, [reference.unstructured, fields, *identifiers]), "")

    @property
    def note(self) -> str | None:
        unchecked = ", ".join(self.judgement.unchecked)
        notes = [self.judgement.note, unchecked and f"Not checked, as it is not known: {unchecked}"]
        return " ".join(filter(None, notes)) or None

    def values(self) -> dict[str, Any]:
        work, published = self.judgement.work, self.judgement.published
        return {
            "verdict": self.judgement.verdict,
            "work": work and work["work_id"],
            "doi": work and work["doi"],
            "title": work and full_title(work),
            "differences": [one._asdict() for one in self.judgement.differences],
            "retracted": self.retracted,
            "published": published and published["work_id"],
            "note": self.note,
        }

    def annotation(self) -> tuple[str | None, dict[str, Any]]:
        values = self.values()
        notes = {name: values[name] or None for name in _NOTES}
        suggested = {f"suggested_{one.field}": one.found for one in self.judgement.differences}
        return self.plain_work["doi"] if self.plain_work else None, notes | suggested
