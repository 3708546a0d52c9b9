import pytest

from citelake.errors import UsageError
from citelake.lists.references import open_references
from citelake.lists.values import NO_CONTENT, OTHERS, last_page_of
from citelake.lists.works import read_works
from citelake.schema.record import Author, Reference

JATS = """<?xml version="1.0"?>
<!DOCTYPE article PUBLIC "-//NLM//DTD JATS" "a.dtd" [<!ENTITY a "b">]>
<article><back><ref-list>
<ref id="a"><mixed-citation publication-type="journal"><string-name><surname>Tern</surname>
<given-names>B</given-names></string-name>, <etal>et al.</etal>
<article-title>Seeds</article-title>.
<source>Bull</source>
<year>2004</year>;<volume>12</volume>:<fpage>33</fpage>&ndash;<lpage>40</lpage>.
</mixed-citation></ref>
<ref id="b"><mixed-citation>Auk F. Tides. 1994.</mixed-citation>
<mixed-citation>Gull C. Wings. 2011.</mixed-citation></ref>
<ref id="c"/>
</ref-list></back></article>"""
TEI = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><back><listBibl>
<biblStruct xml:id="a"><analytic><title>Seeds</title>
<author><persName><forename>B</forename><surname>Tern</surname></persName></author></analytic>
<monogr><title level="j">Bull</title><imprint><biblScope unit="volume">12</biblScope>
<biblScope unit="page" from="33" to="40"/><date when="2004"/></imprint></monogr>
<note type="raw_reference">Tern B, et al. Seeds. Bull 2004;12:33–40.</note></biblStruct>
</listBibl></back></text></TEI>"""


@pytest.mark.parametrize("content", [JATS, TEI], ids=["jats", "tei"])
def test_a_reference_keeps_its_fields_and_its_printed_text(saved, content):
    item = next(open_references(saved("a.xml", content)).items())
    assert item.reference == Reference(
        key="a",
        unstructured="Tern B, et al. Seeds. Bull 2004;12:33–40.",
        title="Seeds",
        authors=[Author("B", "Tern"), OTHERS],
        year=2004,
        container="Bull",
        volume="12",
        first_page="33",
    )
    assert last_page_of(item.values) == "40"


def test_each_cited_work_and_an_empty_reference_have_an_item(saved):
    references = open_references(saved("a.nxml", JATS))
    assert [(item.id, item.type, item.problem) for item in references.items()] == [
        ("a", "journal-article", None),
        ("b.1", None, None),
        ("b.2", None, None),
        ("c", None, NO_CONTENT),
    ]
    assert not references.warnings


@pytest.mark.parametrize(
    ("content", "message"),
    [(JATS[:-30], "not whole XML"), ("<article><body/></article>", "no list of references")],
)
def test_refusals(read, content, message):
    with pytest.raises(UsageError, match=message):
        read("a.xml", content)


def test_an_article_is_no_catalog(saved):
    with pytest.raises(UsageError, match="no catalog"):
        read_works(saved("a.xml", JATS))


COUNTS = {
    "jats/journal.pone.0117014.xml": 24,
    "jats/journal.pone.0040259.xml": 17,
    "jats/PMC6398430.nxml": 80,
    "grobid/2021.naacl-main.224.tei.xml": 29,
    "grobid/journal.pone.0218311.tei.xml": 48,
}


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_real_articles_give_all_their_references(samples, name, count):
    items = list(open_references(samples / "fulltext" / name).items())
    assert sum(item.reference is not None for item in items) == len(items) == count
