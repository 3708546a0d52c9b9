"""Stand-ins for the look-up, publisher and conversion services. Their records are made up."""

import json
from urllib.parse import unquote

from tests.servers import PDF, Reply, redirect

PUBLISHERS = {
    "10.1016": "Elsevier BV",
    "10.1038": "Springer Science and Business Media LLC",
    "10.1371": "Public Library of Science (PLoS)",
    "10.1002": "Wiley",
    "10.1080": "Informa UK Limited",
    "10.1017": "Cambridge University Press (CUP)",
    "10.5555": "Society for Informatics",
}
KEYS = {
    "ELSEVIER_API_KEY": "elsevier-secret",
    "SPRINGER_API_KEY": "springer-secret/articles-api",
    "WILEY_TOKENS": "wiley-secret-1, wiley-secret-2",
    "CORE_API_TOKEN": "core-secret",
}
PAYWALL = "<!DOCTYPE html><html><body>Buy this article</body></html>"


def jats(doi, cited=(), body="<body><p>Text</p></body>"):
    refs = "".join(
        f'<ref><element-citation><pub-id pub-id-type="doi">{one}</pub-id></element-citation></ref>'
        for one in cited
    )
    meta = f'<article-id pub-id-type="doi">{doi}</article-id>'
    meta += f"<title-group><article-title>On {doi}</article-title></title-group>"
    back = f"<back><ref-list>{refs}</ref-list></back>"
    return f"<article><front><article-meta>{meta}</article-meta></front>{body}{back}</article>"


def elsevier_xml(text="<para>Text</para>"):
    root = "full-text-retrieval-response"
    return f"<{root}><coredata>An abstract</coredata><doc><article>{text}</article></doc></{root}>"


def tei(title="A title", references=""):
    header = f"<fileDesc><titleStmt><title>{title}</title></titleStmt></fileDesc>"
    text = f"<text><back><div><listBibl>{references}</listBibl></div></back></text>"
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>{header}</teiHeader>{text}</TEI>'


def work(doi):
    return {
        "DOI": doi.upper(),
        "publisher": PUBLISHERS[doi.partition("/")[0]],
        "type": "journal-issue" if doi.endswith("issue") else "journal-article",
        "title": [f"On <i>{doi}</i>"],
        "container-title": "A Journal",
        "published": {"date-parts": [[None]]},
        "published-print": {"date-parts": [[2013, 8]]},
    }


class Services:
    """All on one server, each under its name. `replies` overrides by the start of a path."""

    def __init__(self):
        self.replies, self.open_links, self.core_links = {}, {}, {}

    def __call__(self, visit):
        for start, reply in self.replies.items():
            if visit.path.startswith(start):
                return reply(visit) if callable(reply) else reply
        _, name, *rest = visit.path.split("/", 2)
        answer = getattr(self, name, None)
        reply = answer(unquote("".join(rest)), visit.arguments) if answer else None
        return json.dumps(reply) if isinstance(reply, dict) else reply

    def glutton(self, path, arguments):
        doi = arguments.get("doi", "10.1038/by-other-id")
        if path == "service/oa":
            return {"oaLink": self.open_links[doi]} if doi in self.open_links else None
        return work(doi) | {"pmid": 23903748, "pmcid": "PMC4221854"}

    def crossref(self, path, arguments):
        if "filter" in arguments:
            return {"message": {"items": [work("10.1016/by-pii")]}}
        doi = path.removeprefix("works/")
        return {"message": work(doi)} if doi[:7] in PUBLISHERS else None

    def europepmc(self, path, arguments):
        hit = {"doi": "10.1038/by-other-id", "pmid": "23903748", "pmcid": "PMC4221854"}
        return {"resultList": {"result": [hit]}}

    def unpaywall(self, path, arguments):
        link = {"url_for_pdf": self.open_links.get(path.removeprefix("v2/"))}
        return {"best_oa_location": {"url_for_pdf": None}, "oa_locations": [link]}

    def core(self, path, arguments):
        return {
            "results": [{"doi": doi, "downloadUrl": url} for doi, url in self.core_links.items()]
        }

    def elsevier(self, path, arguments):
        return elsevier_xml()

    def springer(self, path, arguments):
        articles = jats("10.1038/other") + jats(arguments["q"][len("(doi:") : -1])
        echo = f"<apiKey>{arguments['api_key']}</apiKey>"
        return f"<response>{echo}<records>{articles}</records></response>"

    def plos(self, path, arguments):
        return jats(arguments["id"]) if arguments["type"] == "manuscript" else PDF

    def cup(self, path, arguments):
        if path.startswith("core/product/identifier/A/"):
            return redirect("/cup/core/journals/j/article/a-title/0F3A")
        return PDF if path.endswith("content/view/0F3A") else PAYWALL

    def wiley(self, path, arguments):
        return PDF

    tandf = nature = arxiv = wiley

    def grobid(self, path, arguments):
        return Reply(tei("From the PDF"))

    def pub2tei(self, path, arguments):
        return Reply(tei("From the XML"))
