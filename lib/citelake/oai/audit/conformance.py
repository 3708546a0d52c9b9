"""The official validator's requests, and a walk to the end of a list, which it does not make."""

from collections.abc import Callable, Iterator
from urllib.parse import parse_qsl

from citelake.oai.audit.findings import SKIP, Finding, finding
from citelake.oai.harvest.listing import IDENTIFIERS, RECORDS
from citelake.oai.pages import Item, Page
from citelake.oai.protocol import granularity_of, read_moment
from citelake.oai.repository import Answer, Repository
from citelake.sources.cleaning.elements import content, texts_at
from citelake.web.failures import FetchError, is_told_to_stop

_DC = {"metadataPrefix": "oai_dc"}
_LIST = "verb=ListRecords&metadataPrefix=oai_dc"
_BAD_ARGUMENT, _BAD_TOKEN = "badArgument", "badResumptionToken"
# Each wrong request, and the codes that are right for it.
WRONG_REQUESTS = {
    "error-unknown-verb": ("verb=junk", "badVerb"),
    "error-bad-token": ("verb=ListRecords&resumptionToken=junk", _BAD_TOKEN),
    "error-no-identifier": ("verb=GetRecord&metadataPrefix=oai_dc", _BAD_ARGUMENT),
    "error-no-prefix": ("verb=GetRecord&identifier=oai:example.org:1", _BAD_ARGUMENT),
    "error-bare-until": ("verb=ListIdentifiers&until=junk", _BAD_ARGUMENT),
    "error-bare-from": ("verb=ListIdentifiers&from=junk", _BAD_ARGUMENT),
    "error-bare-list": ("verb=ListRecords", _BAD_ARGUMENT),
    "error-bad-from": (f"{_LIST}&from=junk", _BAD_ARGUMENT),
    "error-bad-until": (f"{_LIST}&until=junk", _BAD_ARGUMENT),
    "error-mixed-granularity": (
        f"{_LIST}&from=2002-02-05&until=2002-02-06T05:35:00Z",
        _BAD_ARGUMENT,
    ),
    "error-odd-identifier": (
        'verb=GetRecord&identifier=invalid"id&metadataPrefix=oai_dc',
        *(_BAD_ARGUMENT, "idDoesNotExist"),
    ),
    "error-token-and-date": (
        "verb=ListIdentifiers&resumptionToken=junk&until=2000-02-05",
        *(_BAD_ARGUMENT, _BAD_TOKEN),
    ),
    "error-token-and-prefix": (
        f"{_LIST}&resumptionToken=junk&until=1990-01-10",
        *(_BAD_ARGUMENT, _BAD_TOKEN),
    ),
}

Outcome = tuple[str | bool, str]  # the verdict and the evidence


class Conformance:
    """Running the checks also gathers what the others need: answers, records, the list's size."""

    def __init__(self, repository: Repository, identify: Answer, max_pages: int) -> None:
        self.answers = [identify]
        self.records: list[Item] = []
        self.item_count: int | None = None
        self.is_count_whole = False
        self._repository, self._identify, self._max_pages = repository, identify.page, max_pages
        self._set: str | None = None
        self._sample: Item | None = None

    def check(self) -> Iterator[Finding]:
        yield _run("list-sets", self._list_sets)
        yield _run("list-identifiers", self._list_identifiers)
        of_sample: dict[str, Callable[[Item], Outcome]] = {
            "oai-dc": self._oai_dc,
            "get-record": self._get_record,
            "date-range": self._date_range,
            "post": self._post,
        }
        for check, test in of_sample.items():
            if self._sample:
                yield _run(check, test, self._sample)
            else:
                yield finding(check, SKIP, "there is no record to try it on")
        for check, (query, *codes) in (WRONG_REQUESTS | self._too_early()).items():
            remedy = f"Answer such a request with the error {' or '.join(codes)}."
            yield _run(check, self._refuses, query, codes, remedy=remedy)
        yield _run("first-token", self._first_token)
        yield _run("final-token", self._final_token)

    def _ask(self, arguments: dict[str, str], *, by_post: bool = False) -> Page:
        self.answers.append(self._repository.ask(arguments, by_post=by_post))
        return self.answers[-1].page

    def _pages(self, verb: str, arguments: dict[str, str]) -> Iterator[Page]:
        """Strictly by the protocol, with none of the harvester's allowances."""
        page = self._ask({"verb": verb, **_DC, **arguments})
        yield page
        for _ in range(self._max_pages - 1):
            if not page.token:
                return
            page = self._repository.ask({"verb": verb, "resumptionToken": page.token}).page
            yield page

    def _list_sets(self) -> Outcome:
        page = self._ask({"verb": "ListSets"})
        self._set = page.text("ListSets/set/setSpec")
        if self._set:
            return True, f"the first set is {self._set}"
        return page.errors == ["noSetHierarchy"], _got(page)

    def _list_identifiers(self) -> Outcome:
        # The first set may be empty, which is no fault.
        for chosen in dict.fromkeys([self._set, None]):
            pages = self._pages(IDENTIFIERS, {"set": chosen} if chosen else {})
            live = (item for page in pages for item in page.items if not item.is_deleted)
            self._set, self._sample = chosen, next(live, None)
            if self._sample:
                return True, f"the sample is {self._sample.identifier}"
        return False, "it lists no record that is not deleted"

    def _oai_dc(self, sample: Item) -> Outcome:
        page = self._ask({"verb": "ListMetadataFormats", "identifier": sample.identifier})
        found = page.find_all("ListMetadataFormats/metadataFormat/metadataPrefix")
        prefixes = [content(element) or "" for element in found]
        return "oai_dc" in prefixes, f"the formats are {', '.join(prefixes)}" if found else _got(
            page
        )

    def _get_record(self, sample: Item) -> Outcome:
        page = self._ask({"verb": "GetRecord", "identifier": sample.identifier, **_DC})
        if [item.identifier for item in page.items] != [sample.identifier]:
            return False, _got(page)
        (record,) = page.items
        if granularity_of(record.datestamp) != self._identify.text("Identify/granularity"):
            return False, f"the datestamp {record.datestamp} is not of the declared granularity"
        sets = texts_at(record.element, "{*}header/{*}setSpec")
        if self._set and not any(f"{one}:".startswith(f"{self._set}:") for one in sets):
            return False, f"it is listed in the set {self._set}, which its header lacks"
        return True, f"the datestamp is {record.datestamp}"

    def _date_range(self, sample: Item) -> Outcome:
        date = sample.datestamp or ""
        for page in self._pages(RECORDS, {"from": date, "until": date}):
            if any(item.identifier == sample.identifier for item in page.items):
                return True, f"from = until = {date} includes the sample"
        if page.token:
            return SKIP, f"over {self._max_pages} pages have the datestamp {date}"
        return False, f"from = until = {date} lacks {sample.identifier}: {_got(page)}"

    def _post(self, sample: Item) -> Outcome:
        page = self._ask({"verb": "Identify"}, by_post=True)
        if not page.find_all("Identify"):
            return False, f"Identify by POST: {_got(page)}"
        page = self._ask(
            {"verb": "GetRecord", "identifier": sample.identifier, **_DC}, by_post=True
        )
        return bool(page.items), f"GetRecord by POST: {_got(page)}"

    def _too_early(self) -> dict[str, tuple[str, ...]]:
        earliest = read_moment(self._identify.text("Identify/earliestDatestamp"))
        if not earliest or earliest.year < 2:
            return {}
        return {
            "error-no-records": (f"{_LIST}&until={earliest.year - 1:04}-01-01", "noRecordsMatch")
        }

    def _refuses(self, query: str, codes: list[str]) -> Outcome:
        page = self._ask(dict(parse_qsl(query)))
        return bool(set(codes) & set(page.errors)), f"?{query}: {_got(page)}"

    def _first_token(self) -> Outcome:
        page = self._ask({"verb": RECORDS, **_DC})
        self.records = [item for item in page.items if not item.is_deleted]
        self.item_count, self.is_count_whole = page.list_size, page.list_size is not None
        tokens = page.find_all("*/resumptionToken")
        if page.errors or not tokens:
            return not page.errors, f"ListRecords has no token: {_got(page)}"
        if len(tokens) > 1 or not page.token:
            return False, "the first page has several tokens, or an empty one"
        if (cursor := tokens[0].get("cursor", "0")) != "0":
            return False, f"the first page has the cursor {cursor}"
        second = self._ask({"verb": RECORDS, "resumptionToken": page.token})
        self.records += [item for item in second.items if not item.is_deleted]
        return not second.errors, f"the second page: {_got(second)}"

    def _final_token(self) -> Outcome:
        counts = []
        for page in self._pages(IDENTIFIERS, {}):
            counts.append(len(page.items))
        if not self.is_count_whole:
            self.item_count, self.is_count_whole = sum(counts), not page.token
        if page.token:
            return SKIP, f"ListIdentifiers has over {self._max_pages} pages: raise --max-pages"
        if len(counts) == 1:
            # A server that fits all identifiers on a page may still split its records.
            counts = []
            for page in self._pages(RECORDS, {}):
                counts.append(len(page.items))
        if len(counts) == 1 or page.token:
            return not page.token or SKIP, "no split list was followed to its end"
        if page.find_all("*/resumptionToken"):
            return True, f"page {len(counts)}, the last, has an empty token"
        return False, f"page {len(counts)}, the last, has no token: {_got(page)}"


def _run(
    check: str, test: Callable[..., Outcome], *arguments: object, remedy: str | None = None
) -> Finding:
    try:
        verdict, evidence = test(*arguments)
    except FetchError as failure:
        if is_told_to_stop(failure):
            raise
        verdict, evidence = False, str(failure)
    return finding(check, verdict, evidence, remedy=remedy)


def _got(page: Page) -> str:
    return f"got {', '.join(page.errors) or f'no error and {len(page.items)} items'}"
