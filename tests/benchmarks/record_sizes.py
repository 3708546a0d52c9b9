"""Reads one record, text or page at 10 and at 100 times its usual size, and compares CPU times.

A ratio near 10 is linear, and one near 100 is quadratic. Each line has a reader's worst input.
"""

import json
import os
import tempfile
import time
from contextlib import suppress
from copy import deepcopy
from functools import partial
from itertools import count, islice
from pathlib import Path

import pyarrow as pa
from lxml import etree
from msgspec.structs import replace

from citelake.demo.files import write_corpus
from citelake.errors import CitelakeError
from citelake.graph.rules import identifiers_in
from citelake.identifiers import doi, doi_files, surt, url, works
from citelake.lists import cells, latex, values
from citelake.lists.addresses import AddressList
from citelake.lists.identifiers import lake_identifier
from citelake.lists.keepers import read_coverage
from citelake.lists.papers import read_papers
from citelake.lists.references import open_references
from citelake.matching import ibid, search
from citelake.oai.pages import parse_page
from citelake.preservation import dead_ends
from citelake.preservation.captures import Layout, parse_cdx, parse_crawl_log
from citelake.preservation.sitemap_files import read_sitemap
from citelake.schema.record import Reference
from citelake.sources.cleaning import dates, fields, people, relations, vocabularies
from citelake.sources.json_files import json_texts
from citelake.sources.problems import NotRecords, WrongSource
from citelake.sources.reading import cut, parse
from citelake.sources.registry import SOURCES, XML_FORMATS
from citelake.sources.xml_elements import record_end
from citelake.sources.xml_files import parse_records
from citelake.storage.location import Location
from citelake.storage.stream import Truncated
from citelake.web import ojs
from citelake.web.failures import FetchError
from citelake.web.robots import Robots
from tests.benchmarks.measuring import parse_options
from tests.benchmarks.patterns import patterns, stretches
from tests.helpers import wikipedia_dump
from tests.sources.dumps import read

MAX_RATIO = 30
MIN_SECONDS = 0.02  # below this, a ratio is noise
USUAL_LENGTH, USUAL_COUNT = 300, 20
REFUSALS = (CitelakeError, FetchError, NotRecords, Truncated, WrongSource)

# In a part, % stands for the number of its repeat.
PARTS = [
    *" \na1Aé王.,;:/-_()[]{}<>&$\\\"'#@=*",
    *("A ", "A. ", "A, ", "a% ", "a%, ", "van ", " and ", "a.", "1.", "a/", "../", "&amp;"),
    *("10.5555/a% ", "doi:", "http://", "http://a.org/% ", "<a ", "<a>", "<a b='", "<!--"),
    *("<![CDATA[", "{a}", "\\a{", "[a, ", "(erratum: 1", "ibid. "),
]
WIKITEXT = [
    *(
        "{{a|",
        "{{cite web|title=a ",
        "{{{",
        "[[a|",
        "[http://a.org ",
        "<ref>a",
        "<ref name=",
        "{|\n",
    ),
    *("<div>", "<nowiki>", "<!--", "\n=a", "=", "''a", "<ref>{{cite web|url=a}}", "}}", "</ref>"),
    *(
        "[http://a.org/% a]",
        "|last%=a",
        "{{cite a|b={{c}}",
        "http://a",
        "&a",
        "\n;a:",
        "{{a\n}}",
        "a==",
    ),
]
TEXT_READERS = [
    *(doi.normalize_doi, doi.repair_doi, doi.find_dois, doi_files.doi_path, doi_files.doi_at),
    *(url.clean_url, url.find_urls, url.with_urls_rejoined, surt.surt_key, works.find_isbns),
    *(url.registrable_domain, works.find_identifiers, works.hide_identifiers, lake_identifier),
    *(fields.plain, fields.pages, fields.abstract, dates.version, vocabularies.license_of),
    *(people.split_author, values.split_authors, identifiers_in, ojs.kind_of, ojs.sitemaps_near),
    *(latex.plain, latex.escaped, latex.as_written, cells.tsv_cell, cells.unescape_cell),
    dead_ends.says_not_found,
]
TEXT_FRAMES = ["…", "10.5555/a…a", "http://a.org/…", "http://…/", "Alder A…", "<title>…</title>"]

JATS = "<article><front><article-meta><{0}>{{}}{{}}</{0}></article-meta></front></article>"
CONTRIB = "<contrib><name><surname>A%</surname></name></contrib>"
CROSSWISE = {
    "unlinked affiliations": ("jats", JATS.format("contrib-group"), CONTRIB, "<aff>B%</aff>"),
    "linked affiliations": (
        *("jats", JATS.format("contrib-group")),
        *(
            CONTRIB.replace("<name>", '<xref ref-type="aff" rid="a%"/><name>'),
            '<aff id="a%">B%</aff>',
        ),
    ),
    "shared awards": (
        *("jats", JATS.format("award-group")),
        *("<funding-source>A%</funding-source>", "<award-id>%</award-id>"),
    ),
    "funders' grants": (
        "tei",
        "<TEI><teiHeader><fileDesc><titleStmt>{}</titleStmt></fileDesc></teiHeader>"
        "<text><back>{}</back></text></TEI>",
        '<funder ref="#g%"><orgName>A</orgName></funder>',
        '<org xml:id="g%"><idno type="grant-number">%</idno></org>',
    ),
}
OAI = "<OAI-PMH><ListRecords><record><header><identifier>a</identifier></header><metadata><dc>…"
OAI += "</dc></metadata></record></ListRecords></OAI-PMH>"
# By a file's name: frames for the PARTS, and whole parts that such a file repeats.
LISTS = {
    "a.txt": (["Alder A. … 2001.\n", "[1] Alder A. http://a\na…\n[2] Birch B. 2001.\n"], []),
    "a.csv": (['title,authors\na,"…"\n', "title,doi\n…,…\n", "title,…\na\n"], ["a%,"]),
    "a.jsonl": (['{"title":"a","authors":"…"}\n', '{"title":"a",…\n'], ['"a%":1,']),
    "a.ris": (
        ["TY  - JOUR\nTI  - a\nAU  - …\nER  - \n"],
        ["a\nAU  - A%, B", "a\nUR  - http://a/%"],
    ),
    "a.xml": (
        ["<xml><records><record><titles><title>a</title></titles>…</record></records></xml>"],
        ["<authors><author>A%, B</author></authors>"],
    ),
    "a.nbib": (["PMID- 1\nTI  - a\nFAU - …\n"], ["a\nFAU - A%, B", "a\n      "]),
    "a.bib": (
        ["@misc{a,title={…}}\n", "@misc{a,title={a},author={…}}\n", "@misc{a,title={a},…}\n"],
        ["a%={a},", "}@misc{a%,title={a},", "A%, B and "],
    ),
    "a.bbl": (
        ["\\bibitem{a} …\n", "\\entry{a}{misc}{}\\field{title}{a}…\n\\endentry\n"],
        ["\\url{http://a.org/%} ", "\\href{10.5555/a%}{10.5555/b%} ", "\\verb{a}", "\\bibinfo{"],
    ),
}
MORE_SAMPLES = {
    "jats": ["fulltext/jats"],
    "tei": ["fulltext/grobid"],
    "openlibrary": ["enrichment/openlibrary"],
}
# These get only texts of a bounded length, or only what is the user's own.
BOUNDED_PATTERNS = {
    *("identifiers.url._BROKEN", "lists.printed._OPEN_LINK", "matching.ibid._OWN_CONTENT"),
    *("sources.cleaning.paper_paths._IN_TREE", "sources.registry._NEVER_RECORDS"),
    *("lists.keepers._SUFFIXES", "cli.fetching._CONTACT"),
    *("sources.xml_files._UNFINISHED", "lists.addresses._COLUMNS"),
}


def repeated(part, times):
    return "".join(part.replace("%", str(number)) for number in range(times))


def filled(frames, parts):
    """Yields a name and a maker for each frame with each part repeated at its dots."""

    def text(frame, part, scale):
        return frame.replace(
            "…", repeated(part, scale * max(USUAL_LENGTH // len(part), USUAL_COUNT))
        )

    for frame in frames:
        for part in parts:
            yield f"{part!r} in {frame[-50:]!r}", partial(text, frame, part)


def crosswise(frame, parts, scale):
    """Repeats two parts of which each may concern each."""
    return frame.format(*(repeated(part, scale * USUAL_COUNT) for part in parts))


def text_cases():
    for reader in TEXT_READERS:
        name = f"{reader.__module__.removeprefix('citelake.')}.{reader.__name__}"
        yield name, getattr(reader, "__wrapped__", reader), filled(TEXT_FRAMES, PARTS)
    yield "relations", partial(relations.target, "isbn"), filled(TEXT_FRAMES, PARTS)
    index = search.MemoryIndex(pa.table({"work_number": [0], "title": ["Alder on a a a"]}))

    def match(text):
        references = [Reference(unstructured=one) for one in (text, f"Ibid. {text}", f"—. {text}")]
        texts = [one.unstructured for one in ibid.completed(references)]
        search.match_references(pa.table({"unstructured": texts, "title": texts}), index)

    yield "the matcher", match, filled(["Alder A…", "[1]…"], PARTS)


def file_cases(folder):
    def from_file(name, reader):
        def read_text(text):
            (folder / name).write_text(text)
            return reader(folder / name)

        return read_text

    for name, (frames, parts) in LISTS.items():
        reader = from_file(name, lambda path: list(open_references(path).items()))
        yield f"a list in {name[1:]}", reader, filled(frames, PARTS + parts)
    addresses = from_file("a.txt", lambda path: list(AddressList([str(path)])))
    yield "a list of addresses", addresses, filled(["http://a.org/…\n", "…\n"], PARTS)
    papers = from_file("a.txt", lambda path: list(read_papers(path, str)))
    yield "a list of papers", papers, filled(["10.5555/…\n"], PARTS)
    header = (
        "publication_title\tprint_identifier\tdate_first_issue_online\tdate_last_issue_online\n"
    )
    rows = [
        f"{header}…\t1234-5679\t2001\t\n",
        f"{header}a\t…\t2001\t\n",
        f"{header}a\t1234-5679\t…\t…\n",
    ]
    yield "KBART", from_file("Portico.txt", read_coverage), filled(rows, [*PARTS, "1234-5679;"])


def web_cases():
    sitemaps = [
        *("<urlset><url><loc>…</loc></url></urlset>", "<urlset>…</urlset>", "http://a.org/\n…\n"),
        "<feed><entry><link …></entry></feed>",
    ]
    parts = [*PARTS, "<url><loc>http://a.org/%</loc></url>", "<!---->", "<loc><![CDATA[", "<loc "]
    yield (
        "sitemaps",
        lambda text: list(read_sitemap(iter([text.encode()]))),
        filled(sitemaps, parts),
    )

    def robots(text):
        rules = Robots("http://a.org", text.encode())
        return rules.allows("http://a.org/" + "a" * 100), rules.agents, rules.sitemaps

    parts = [*PARTS, "a*", "\nDisallow: /%", "\nUser-agent: a%", "\nUser-agent: a%\nAllow: /%"]
    yield "robots.txt", robots, filled(["User-agent: *\nDisallow: /…", "User-agent: …"], parts)
    makers = [("", partial(crosswise, "{}{}", ["User-agent: a%\n", "Disallow: /%\n"]))]
    yield "robots.txt, crosswise", robots, makers
    lines = ["a)/ 2001 http://a.org/… a 200 a", 'a)/ 2001 {"url":"http://a.org/…","status":"200"}']
    yield "CDX", lambda text: parse_cdx(text.encode(), Layout()), filled(lines, PARTS)
    lines = ["2001-01-01T00:00:00.000Z 200 1 http://a.org/… - - a #1 1 a - -"]
    yield "crawl.log", lambda text: parse_crawl_log(text.encode()), filled(lines, PARTS)

    def page(text):
        shown = dead_ends.as_text(text.encode(), "text/html")
        return dead_ends.refresh_target(shown), dead_ends.says_not_found(shown)

    parts = [*PARTS, "<script>", "<h1>", "<h1>a%</h1>", "<meta ", "404 "]
    yield "web pages", page, filled(["<title>…</title>…", "<meta http-equiv=refresh …"], parts)
    parts = [*PARTS, "<a%:b/>", "<dc:title>", "<record>", "</record>"]
    frames = [OAI, OAI.replace("…", "<dc:source>a; 1…;;</dc:source>")]
    yield "OAI-PMH pages", lambda text: parse_page(text.encode()), filled(frames, parts)
    yield "oai, repaired", lambda text: read("oai", text.encode()), filled(frames, parts)


def dump_cases(folder):
    def wikipedia(text):
        return read("wikipedia", wikipedia_dump({"A": text}).encode())

    frames = [
        "…",
        "<ref>…</ref>",
        "<ref>\n==…</ref>",
        "{{cite web|title=…}}",
        "{{cite web|<ref>a</ref>…}}",
    ]
    yield "wikitext", wikipedia, filled(frames, WIKITEXT)

    for name, (source, frame, *parts) in CROSSWISE.items():
        makers = [(name, partial(crosswise, frame, parts))]
        yield f"{source}, crosswise", lambda text, one=source: read(one, text.encode()), makers

    write_corpus(Location.of(folder))
    samples = os.environ.get("CITELAKE_SAMPLES")
    for source in SOURCES:
        real = [f"sources/{source}", *MORE_SAMPLES.get(source, ())]
        places = [folder / source, *(Path(samples, name) for name in real if samples)]
        files = [
            file for place in places for file in sorted(filter(Path.is_file, place.rglob("*")))[:4]
        ]
        makers = [maker for file in files for maker in grown_records(source, file)]
        if makers:
            yield source, lambda chunk, source=source: list(parse(source, chunk)), makers


def grown_records(source, file):
    """Yields makers of the file's longest early record, with all parts at one depth repeated."""
    with suppress(*REFUSALS, ValueError), file.open("rb") as stream:
        chunk = max(islice(cut(source, str(file), stream), 2), key=lambda one: len(one.data))
        xml = XML_FORMATS.get(chunk.layout)
        if xml and (starts := list(xml.start.finditer(chunk.data))):
            limits = [*(start.start() for start in starts[1:]), len(chunk.data)]
            start, limit = max(zip(starts, limits, strict=True), key=lambda x: x[1] - x[0].start())
            text = chunk.data[start.start() : record_end(chunk.data, start, limit)]
            record, grow = parse_records(text, start[1], chunk)[0], grown_xml
        elif chunk.layout in ("lines", "values", "columns"):
            record = json.loads(max((text for _, text in json_texts(chunk)), key=len))
            chunk, grow = replace(chunk, layout="lines"), grown_json
        else:
            return

        def make(depth, scale):
            return replace(chunk, data=grow(record, depth, scale * USUAL_COUNT // 2))

        yield from ((f"depth {depth} of {file.name}", partial(make, depth)) for depth in range(6))


def grown_xml(record, depth, times):
    level = [record := deepcopy(record)]
    for parent in list(record.iter()):
        parent[:] = {(one.tag, *one.attrib): one for one in parent}.values()
    for _ in range(depth):
        level = [child for parent in level for child in parent]
    for parent in level:
        for child in list(parent):
            for number in range(times):
                parent.append(copy := deepcopy(child))
                for one in copy.iter():
                    one.text = one.text and f"{one.text[:100]}{number}"
                    keys = (key for key in one.attrib if key.endswith(("id", "ref")))
                    one.attrib.update({key: f"{one.get(key)}{number}" for key in keys})
    return etree.tostring(record)


def grown_json(record, depth, times):
    numbers = count()

    def grown(value, lists_above, is_copy):
        if isinstance(value, dict):
            return {key: grown(one, lists_above, is_copy) for key, one in value.items()}
        if isinstance(value, list):
            is_chosen = lists_above == depth
            items = value[:1] * (times if is_chosen else 1)
            return [grown(one, lists_above + 1, is_copy or is_chosen) for one in items]
        is_numbered = is_copy and isinstance(value, str) and any(map(str.isdigit, value))
        return f"{value[:100]}{next(numbers)}" if is_numbered else value

    return json.dumps(grown(record, 0, False)).encode()


def pattern_cases():
    def text(pattern, start, part, end, scale):
        whole = start + part * (scale * USUAL_LENGTH // 3 // len(part)) + end
        return whole.encode() if isinstance(pattern.pattern, bytes) else whole

    for name, pattern, method in patterns():
        cases = [(*pair, end) for pair in stretches(pattern) for end in ("\0", "!\n;;<>'\" !")]
        if cases and name not in BOUNDED_PATTERNS:
            yield name, method, [(repr(one), partial(text, pattern, *one)) for one in cases]


def seconds(reader, value):
    people._split.cache_clear()
    latex._converted.cache_clear()
    start = time.process_time()
    with suppress(*REFUSALS):
        reader(value)
    return time.process_time() - start


def growth(reader, make):
    """Returns the ratio and the longer time. A high ratio is measured again."""
    small, large = make(10), make(100)
    times = [seconds(reader, small), seconds(reader, large)]
    if times[1] > max(MIN_SECONDS, MAX_RATIO * times[0]):
        times = [seconds(reader, small), min(times[1], seconds(reader, large))]
    return times[1] / max(times[0], 1e-6), times[1]


def worst_growth(reader, makers):
    worst = (False, 0, 0, "")
    for label, make in makers:
        ratio, longer = growth(reader, make)
        is_too_high = ratio > MAX_RATIO and longer > MIN_SECONDS
        worst = max(worst, (is_too_high, longer, ratio, label))
        if is_too_high:
            break
    return worst


if __name__ == "__main__":
    options = parse_options(__doc__, only=["texts", "files", "web", "dumps", "patterns"])
    faults = []
    with tempfile.TemporaryDirectory() as temporary:
        kinds = {
            **{"texts": text_cases(), "files": file_cases(Path(temporary)), "web": web_cases()},
            **{"dumps": dump_cases(Path(temporary)), "patterns": pattern_cases()},
        }
        for kind in options.only:
            for name, reader, makers in kinds[kind]:
                is_too_high, longer, ratio, label = worst_growth(reader, makers)
                faults += [name] * is_too_high
                if kind != "patterns" or is_too_high:
                    print(f"{name:<46}{ratio:5.0f} times, {longer:6.3f} s: {label}", flush=True)
    print(f"=> over {MAX_RATIO} times as long: {', '.join(faults) or 'none'} (target: none)")
