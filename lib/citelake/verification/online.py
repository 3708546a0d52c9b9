"""Asks Crossref and OpenAlex about the references that a catalog cannot settle."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import msgspec
import pyarrow as pa

from citelake.console import counted, note
from citelake.errors import CitelakeError
from citelake.fetch.api import Api
from citelake.fetch.apis import APIS
from citelake.fetch.identifier_sets import known_to
from citelake.lists.bibliography import cite
from citelake.matching.venue_names import venue_name
from citelake.resolve.local import FileIndex
from citelake.resolve.match import LISTED_WORKS, first_of_each_id
from citelake.schema.record import RETRACTING_KINDS, Record
from citelake.sources.formats import crossref, openalex
from citelake.sources.shapes import fit
from citelake.verification.candidates import Candidates, Cited, find_candidates
from citelake.verification.coverage import Coverage
from citelake.verification.findings import Difference
from citelake.verification.spelling import differ_in_script
from citelake.verification.statements import Statement, Work, description_in, has_fields
from citelake.verification.venues import cites_listed_paper
from citelake.verification.verdicts import (
    NOT_COVERED,
    NOT_FOUND,
    SLIP,
    VERIFIED,
    Judgement,
    judge,
)
from citelake.web.addresses import host_of
from citelake.web.client import Client
from citelake.web.contact import chosen_contact
from citelake.web.failures import FetchError
from citelake.web.messages import Policy

_READERS = {"crossref": crossref, "openalex": openalex}
# After so many failures in a row, a service is taken to be down.
_MAX_FAILURES = 2
_BACKOFF_SECONDS = 0.25
_FAILED = Judgement(NOT_COVERED, note="A request to Crossref or OpenAlex failed.")


def is_unsettled(judgement: Judgement) -> bool:
    return judgement.verdict in (NOT_FOUND, NOT_COVERED) or bool(judgement.unchecked)


class Services:
    def __init__(self, contact: str | None) -> None:
        client = Client(Policy(chosen_contact(contact), backoff=_BACKOFF_SECONDS))
        self._apis = {source: api(client) for source, api in APIS.items()}
        self._failure_counts: Counter[str] = Counter()
        self._errors: dict[str, str] = {}

    @property
    def warnings(self) -> list[str]:
        return [
            f"{name} failed ({error}), so some references were not checked there: try again later"
            for name, error in self._errors.items()
        ]

    def announce(self, count: int) -> None:
        servers = (api.server for api in self._apis.values())
        names = " and ".join(f"{one.name} ({host_of(one.url)})" for one in servers)
        note(
            f"Asking {names} about {counted(count, 'reference')}. They get the identifiers and, "
            "where those settle nothing, the text of these references. Nothing else is sent."
        )

    def settle(
        self, cited: Cited, found: Candidates, offline: Judgement, coverage: Coverage
    ) -> Judgement:
        """Asks until the work is found, and judges the reference by all that is then known."""
        works = [one.work for one in found.findings]
        judgement, has_failed = offline, False
        for source, request in self._requests(cited, found, has_work=bool(offline.work)):
            bodies = self._ask(source, request)
            has_failed |= bodies is None
            if new := [work for body in bodies or () if (work := _read_work(source, body))]:
                works += new
                (again,) = find_candidates([cited], _index_of(works), coverage)
                judgement = judge(again, coverage)
                # The other service may have the version that is cited.
                is_plain = judgement.verdict in (VERIFIED, SLIP) and not offline.work
                if is_plain or any(one.is_named for one in again.findings):
                    return judgement

        unknown = [one for one in found.unknown_identifiers if one.startswith("doi:")]
        # Only Crossref's list of agencies also knows the DOIs of DataCite and other registries.
        agencies = [self._ask("crossref", partial(self._agency, one)) for one in unknown]
        dois = [one[4:] for one, agency in zip(unknown, agencies, strict=True) if agency == []]
        if has_failed or None in agencies:
            return judgement if judgement.work else _FAILED
        if judgement.work:
            return _with_unknown_doi(judgement, dois)
        is_missing = _should_be_indexed(found.statement) or (dois and not found.statement.title)
        if is_missing and not (any(agencies) or judgement.other_version):
            return Judgement(NOT_FOUND, note="Neither Crossref nor OpenAlex has it.")
        return judgement

    def _requests(
        self, cited: Cited, found: Candidates, has_work: bool
    ) -> Iterator[tuple[str, Callable[[], list[bytes]]]]:
        for source, api in self._apis.items():
            for identifier in known_to(api.kinds, found.unknown_identifiers):
                yield source, partial(_one_work, api, identifier)
        reference, stated = cited.reference, found.statement
        if has_work or not (stated.title or stated.first_page):
            return
        text = description_in(reference.unstructured or "")
        if has_fields(reference):
            text = cite(msgspec.to_builtins(reference))
        yield "crossref", partial(self._apis["crossref"].search, text)
        # OpenAlex seeks every word, so it gets the title alone.
        if stated.title:
            yield "openalex", partial(self._apis["openalex"].search, stated.title)

    def _ask(self, source: str, request: Callable[[], list[bytes]]) -> list[bytes] | None:
        """Returns None if the request failed."""
        if self._failure_counts[source] >= _MAX_FAILURES:
            return None
        try:
            bodies = request()
        except (FetchError, CitelakeError) as error:
            self._failure_counts[source] += 1
            self._errors[self._apis[source].server.name] = str(error)
            return None
        self._failure_counts[source] = 0
        return bodies

    def _agency(self, doi: str) -> list[bytes]:
        """Names the DOI's registry, unless that is Crossref, which has been asked for the work."""
        body = self._apis["crossref"].look_up(f"{doi}/agency")
        return [body] if body and not re.search(rb'"id": ?"crossref"', body) else []


def _one_work(api: Api, identifier: str) -> list[bytes]:
    if (body := api.look_up(identifier)) and not api.identifier_of(body):
        raise FetchError("its answer is no work")
    return [body] if body else []


def _read_work(source: str, body: bytes) -> Work | None:
    reader = _READERS[source]
    fields = fit(msgspec.json.decode(body), reader.Work)
    record = reader.read(fields) if fields else None
    if not isinstance(record, Record):
        return None
    own = f"doi:{record.doi}" if record.doi else f"{source}:{record.record_id}"
    kinds = {notice.kind for notice in record.notices if notice.work == own}
    is_retracted = not kinds.isdisjoint(RETRACTING_KINDS) and "reinstatement" not in kinds
    return msgspec.to_builtins(record) | {"work_id": own, "is_retracted": is_retracted}


def _index_of(works: list[Work]) -> FileIndex:
    return FileIndex(first_of_each_id([pa.Table.from_pylist(works, LISTED_WORKS)]))


def _with_unknown_doi(judgement: Judgement, dois: list[str]) -> Judgement:
    if not dois or any(one.field == "doi" for one in judgement.differences):
        return judgement
    return judgement._replace(
        verdict=SLIP if judgement.verdict == VERIFIED else judgement.verdict,
        differences=(*judgement.differences, Difference("doi", dois[0], "")),
        note="Its DOI is not registered.",
        unchecked=(),
    )


def _should_be_indexed(stated: Statement) -> bool:
    """Books, reports and works in other scripts are often in neither service."""
    if not stated.title or differ_in_script(stated.title, "") or not cites_listed_paper(stated):
        return False
    is_typed = stated.type in ("journal-article", "proceedings-article")
    return is_typed or bool(stated.volume) or venue_name(stated.venue or "").is_meeting
