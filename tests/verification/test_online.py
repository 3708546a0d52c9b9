import json

import pytest

from tests.fetch.conftest import clock, serve  # noqa: F401
from tests.fetch.services import Crossref, OpenAlex, as_json, openalex_work
from tests.helpers import crossref_work, write_lines
from tests.servers import Reply
from tests.verification.catalog import DUNES, TIDES, WORKS

GULLS = "Foraging ranges of gulls near wind farms"
TERNS = "Nesting of terns on artificial islands"
ARTICLE = {
    "author": [{"given": "Ida", "family": "Ivy"}],
    "issued": {"date-parts": [[2019]]},
    "container-title": ["Seabird Letters"],
    "volume": "4",
    "page": "10-19",
}
RETRACTION = {"updated-by": [{"DOI": "10.5555/notice", "type": "retraction"}]}
REFERENCES = {
    f"Ivy I. {GULLS}. Seabird Lett. 2019;4:10-9.": "verified",
    f"Ivy I. {GULLS}. Seabird Lett. 2017;4:10-9.": "slip",
    f"Ivy I. {GULLS}. Seabird Lett. 2019;4:10-9. doi:10.9999/none": "slip",
    "Ivy I. Puffins navigate by smell alone. Seabird Lett. 2019. doi:10.5555/gulls": "wrong",
    f"Juniper J. {TERNS}. 2020.": "verified",
    "Ivy I. Puffins navigate by smell alone. Seabird Lett. 2018;3:44-50.": "not_found",
    "https://doi.org/10.9999/none": "not_found",
    "Elm, G. (2004). A field guide to hedges. Oslo: Fjord Press.": "not_covered",
    "WHO. (2020). Seabirds and public health in coastal towns. Geneva: WHO.": "not_covered",
    f"Elm, G. (2017). {GULLS}. Oslo: Fjord Press.": "not_covered",
    "https://doi.org/10.5281/zenodo.1": "not_covered",
}


@pytest.fixture
def services(serve):  # noqa: F811
    records = [crossref_work("gulls", GULLS, **ARTICLE), crossref_work("old", **RETRACTION)]
    terns = openalex_work(1, title=TERNS, authorships=[{"raw_author_name": "Jo Juniper"}])
    crossref, agency = Crossref(records), as_json({"message": {"agency": {"id": "datacite"}}})

    def with_agencies(visit):
        return agency if visit.path.endswith("zenodo.1/agency") else crossref(visit)

    return serve("crossref", with_agencies), serve("openalex", OpenAlex([terns]))


@pytest.fixture
def verify(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(texts, *arguments):
        write_lines(tmp_path / "list.jsonl", [{"unstructured": text} for text in texts])
        outcome = cli("verify", "list.jsonl", "--out", "out.jsonl", *arguments)
        return outcome, list(map(json.loads, (tmp_path / "out.jsonl").open()))

    return run


def test_it_needs_no_lake(verify, services, tmp_path):
    outcome, rows = verify([*REFERENCES, "10.5555/old"], "--online")
    assert [row["verdict"] for row in rows] == [*REFERENCES.values(), "verified"]
    assert [row["retracted"] for row in rows if row["verdict"] == "verified"] == [
        False,
        False,
        True,
    ]
    assert "Asking Crossref (127.0.0.1) and OpenAlex (127.0.0.1)" in outcome.err
    assert not (tmp_path / "lake").exists()


def test_only_what_the_catalog_cannot_settle_is_sent_and_only_if_asked(verify, services, tmp_path):
    works = write_lines(tmp_path / "works.jsonl", WORKS)
    unchecked = f"Cedar E, Dogwood F. {DUNES['title']}. 2020. doi:10.5555/gulls"
    texts = [f"Alder A, et al. {TIDES['title']}. 2011.", next(iter(REFERENCES)), unchecked]
    _, rows = verify(texts, "--works", works)
    assert [row["verdict"] for row in rows] == ["verified", "not_covered", "verified"]
    assert rows[2]["note"] == "Not checked, as it is not known: doi:10.5555/gulls"
    assert [server.visits for server in services] == [[], []]

    _, rows = verify(texts, "--works", works, "--online")
    assert [row["verdict"] for row in rows] == ["verified", "verified", "wrong"]
    assert [(one.path, one.arguments.get("query.bibliographic")) for one in services[0].visits] == [
        ("/works", f"ivy i {GULLS.lower()} seabird lett 2019 4 10 9"),
        ("/works/10.5555/gulls", None),
    ]


FAILURES = {
    "down": Reply("", 503),
    "blocked": Reply("", 403),
    "refusing": Reply("{}", 400),
    "no API": Reply("<html>Log in</html>", 200),
    "another API": Reply("{}", 200),
    "budget spent": Reply('{"reason": "daily_budget"}', 429),
}


@pytest.mark.parametrize("failure", FAILURES.values(), ids=FAILURES)
@pytest.mark.parametrize("name", ["crossref", "openalex"])
def test_a_failed_request_never_yields_not_found(verify, services, serve, name, failure):  # noqa: F811
    serve(name, lambda visit: failure)
    invented = [text for text, verdict in REFERENCES.items() if verdict == "not_found"]
    outcome, rows = verify(invented, "--online")
    assert [row["verdict"] for row in rows] == ["not_covered", "not_covered"]
    assert outcome.code == 1
    assert "so some references were not checked there" in outcome.err
