"""Stand-ins for Crossref's and OpenAlex's APIs, which page, limit and fail as their manuals say."""

import json
from urllib.parse import unquote

from tests.servers import Reply, redirect

KEY = "a-secret-key-4711"
# As the service lists them when it refuses another.
_CROSSREF_LACKS = {"language", "aliases", "status", "reference-count"}
_OPENALEX_LACKS = {"grants"}


def as_json(value, status=200, headers=None):
    return Reply(json.dumps(value), status, {"Content-Type": "application/json", **(headers or {})})


def openalex_work(number, cites=(), author_count=1, **fields):
    return {
        "id": f"https://openalex.org/W{number}",
        "doi": f"https://doi.org/10.5555/{number}",
        "title": f"Work {number}",
        "type": "article",
        "publication_year": 2020,
        "updated_date": "2026-01-01T00:00:00",
        "authorships": [{"raw_author_name": f"Author {n}"} for n in range(author_count)],
        "referenced_works": [f"https://openalex.org/W{cited}" for cited in cites],
        "related_works": [],
        **fields,
    }


class _Api:
    """`faults` has, by the number of a request, what to do with the reply that it would get."""

    def __init__(self, works):
        self.works, self.faults, self.request_count = list(works), {}, 0

    def __call__(self, visit):
        self.request_count += 1
        name = unquote(visit.path).removeprefix("/works").removeprefix("/")
        reply = self._refusal(visit) or (self._single(name) if name else self._list(visit))
        return self.faults.get(self.request_count, lambda same: same)(reply)

    def _refusal(self, visit):
        return None

    def _page(self, works, arguments, size):
        cursor = arguments.get("cursor", "*")
        start = 0 if cursor == "*" else int(cursor.removeprefix("at+/="))
        chosen = works[start : start + size]
        if fields := arguments.get("select"):
            chosen = [{k: one[k] for k in fields.split(",") if k in one} for one in chosen]
        return chosen, f"at+/={start + len(chosen)}"


class Crossref(_Api):
    def _single(self, doi):
        for work in self.works:
            if doi == work["DOI"].lower():
                return as_json({"status": "ok", "message": work})
            if doi in work.get("aliases", ()):
                return redirect(f"/works/{work['DOI']}", 301)
        return Reply("Resource not found.", 404)

    def _matching(self, query):
        terms = {}
        for term in query.split(","):
            name, _, value = term.partition(":")
            terms.setdefault(_CROSSREF_FILTERS[name], []).append(value)
        return [
            work
            for work in self.works
            if all(any(test(work, one) for one in values) for test, values in terms.items())
        ]

    def _list(self, visit):
        arguments = visit.arguments
        if text := arguments.get("query.bibliographic"):
            # Any shared word is enough for Crossref.
            items = [work for work in self.works if _words(text) & _words(work["title"][0])]
            return as_json({"message": {"total-results": len(items), "items": items}})
        for field in _CROSSREF_LACKS.intersection(arguments.get("select", "").split(",")):
            return self._failure(f"Select '{field}' specified but there is no such select")
        for name in _names_in(arguments["filter"]).difference(_CROSSREF_FILTERS):
            return self._failure(f"Filter '{name}' specified but there is no such filter")
        works = self._matching(arguments["filter"])
        items, cursor = self._page(works, arguments, min(int(arguments["rows"]), 1000))
        message = {"total-results": len(works), "items": items, "next-cursor": cursor}
        limits = {"x-rate-limit-limit": "50", "x-rate-limit-interval": "1s"}
        return as_json({"status": "ok", "message": message}, headers=limits)

    def _failure(self, text):
        message = [{"message": f"{text} for this route. Valid ones for this route are: a, b"}]
        return as_json({"status": "failed", "message": message}, 400)


_CROSSREF_FILTERS = {
    "issn": lambda work, issn: issn in work.get("ISSN", ()),
    "doi": lambda work, doi: work["DOI"].lower() == doi,
    "from-index-date": lambda work, day: work["indexed"]["date-time"] >= day,
    "from-pub-date": lambda work, year: work["issued"]["date-parts"][0][0] >= int(year),
    "until-pub-date": lambda work, year: work["issued"]["date-parts"][0][0] <= int(year),
}


class OpenAlex(_Api):
    budget = None  # of list calls

    def _refusal(self, visit):
        key = visit.headers.get("Authorization", "").removeprefix("Bearer ")
        if key not in ("", KEY):
            return as_json({"error": "Unauthorized", "message": f"The key {key} is unknown"}, 401)
        if not key and visit.arguments.get("cursor", "*") != "*":
            return as_json({"message": "Cursor paging needs an API key"}, 403)
        if "from_updated_date" in visit.arguments.get("filter", ""):
            return as_json({"error": "Plan upgrade required"}, 429)
        if visit.path == "/works" and self.budget is not None:
            self.budget -= 1
            if self.budget < 0:
                headers = {"Retry-After": "7200", "X-RateLimit-Reset": "7200"}
                return as_json({"reason": "daily_budget"}, 429, headers)
        return None

    def _single(self, name):
        value = name.removeprefix("doi:")
        found = (one for one in self.works if value in (_tail(one["id"]), _tail(one["doi"])))
        return as_json(work) if (work := next(found, None)) else as_json({"error": "No work"}, 404)

    def _matching(self, query):
        works = self.works
        for term in query.split(","):
            name, _, joined = term.partition(":")
            values = set(joined.split("|"))
            assert len(values) <= 100
            works = [work for work in works if values.intersection(_OPENALEX_FILTERS[name](work))]
        return works

    def _list(self, visit):
        arguments = visit.arguments
        if text := arguments.get("search"):
            results = [work for work in self.works if _words(text) <= _words(work["title"])]
            return as_json({"meta": {"count": len(results)}, "results": results})
        for field in _OPENALEX_LACKS.intersection(arguments.get("select", "").split(",")):
            return as_json({"message": f"{field} is not a valid select field."}, 400)
        for name in _names_in(arguments["filter"]).difference(_OPENALEX_FILTERS):
            return as_json({"message": f"Unknown filter field: {name}"}, 400)
        works = self._matching(arguments["filter"])
        if arguments.get("include_pulled") != "true":
            works = [work for work in works if not work.get("is_retracted")]
        results, cursor = self._page(works, arguments, min(int(arguments["per_page"]), 100))
        for place, work in enumerate(results):
            if len(work.get("authorships", ())) > 100:
                results[place] = work | {"authorships": work["authorships"][:100]}
        meta = {"count": len(works), "next_cursor": cursor if results else None}
        return as_json({"meta": meta, "results": results})


def _words(text):
    return set(text.lower().split())


def _names_in(query):
    return {term.partition(":")[0] for term in query.split(",")}


def _tail(address):
    return (address or "").split(".org/")[-1]


_OPENALEX_FILTERS = {
    "openalex": lambda work: [_tail(work["id"])],
    "doi": lambda work: [_tail(work["doi"])],
    "pmid": lambda work: [work.get("ids", {}).get("pmid", "").rpartition("/")[2]],
    "cites": lambda work: map(_tail, work["referenced_works"]),
    "type": lambda work: [work["type"]],
    "institutions.ror": lambda work: [
        one["ror"] for author in work["authorships"] for one in author.get("institutions", ())
    ],
}
