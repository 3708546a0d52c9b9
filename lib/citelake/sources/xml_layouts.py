"""How to tell where the records of each XML format start, without parsing."""

import re
from typing import NamedTuple


class Layout(NamedTuple):
    start: re.Pattern[bytes]  # its group is the record's tag
    roots: tuple[bytes, ...]


def _layout(start: bytes, *roots: bytes) -> Layout:
    return Layout(re.compile(start), roots)


_DBLP_TAGS = (
    rb"article|inproceedings|proceedings|book|incollection|phdthesis|mastersthesis|www|person|data"
)

LAYOUTS = {
    "dblp": _layout(rb"<(%s)[\s>]" % _DBLP_TAGS, b"dblp"),
    # MARC has a `record` too, but only the protocol's begins with a header.
    "oai": _layout(
        rb"<((?:\w{1,20}:)?record)(?:\s[^<>]*)?>\s*(?:<!--[^<>]*-->\s*)?<(?:\w+:)?header[\s>/]",
        b"OAI-PMH",
        b"Response",
    ),
    "pubmed": _layout(
        rb"<(PubmedArticle|PubmedBookArticle|DeleteCitation|DeleteDocument)[\s>]",
        b"PubmedArticleSet",
        b"PubmedBookArticleSet",
    ),
    "medline": _layout(rb"<(MedlineCitation|DeleteCitation)[\s>]", b"MedlineCitationSet"),
    "tei": _layout(rb"<((?:\w{1,20}:)?TEI)[\s>]", b"teiCorpus"),
    "jats": _layout(
        rb"<(article)(?:\s[^<>]*)?>\s*<(?:front|processing-meta|body|back|[!?])", b"pmc-articleset"
    ),
}


def record_end(data: bytes, start: re.Match[bytes], limit: int) -> int | None:
    """The place after the last end tag, up to the limit, of the record that starts there."""
    end_tag = b"</" + start[1]
    while (limit := data.rfind(end_tag, start.start(), limit)) >= 0:
        if closing := _TAG_END.match(data, limit + len(end_tag)):
            return closing.end()
    return None


_TAG_END = re.compile(rb"\s*>")
