"""Formats a citation as a reference list prints it."""

from citelake.demo.corpus import Citation, Form
from citelake.demo.vocabulary import PUBLISHER, REPOSITORY

# For each style: one author, what stands between authors, and the whole.
_STYLES = (
    ("{family} {initial}", ", ", "{names}. {title}. {short}. {year};{volume}({issue}):{pages}."),
    ("{family}, {initial}.", ", ", "{names} ({year}). {title}. {journal}, {volume}, {pages}."),
    (
        "{initial}. {family}",
        ", ",
        "{names}, “{title},” {short}, vol. {volume}, pp. {pages}, {year}.",
    ),
    ("{given} {family}", " and ", '{names}. {year}. "{title}." {journal} {volume}: {pages}.'),
    ("{initial}. {family}", ", ", "{names}, {short} {volume}, {first_page} ({year})."),
)
_WITHOUT_JOURNAL = "{names} ({year}). {title}. {publisher}."


def citation_text(citation: Citation) -> str:
    work = citation.cited
    name, separator, pattern = _STYLES[citation.style % len(_STYLES)]
    names = separator.join(
        name.format(given=person.given, initial=person.given[0], family=person.family)
        for person in work.authors[:3]
    )
    text = (pattern if work.journal else _WITHOUT_JOURNAL).format(
        names=f"{names} et al" if len(work.authors) > 3 else names,
        title=work.title,
        year=work.year,
        journal=work.journal and work.journal.title,
        short=work.journal and work.journal.abbreviation,
        volume=work.volume,
        issue=work.issue,
        pages="–".join(work.pages),
        first_page=work.pages[0],
        publisher=PUBLISHER if work.kind == "book" else REPOSITORY,
    )
    return f"{text} doi:{work.doi}." if citation.form is Form.DOI_IN_TEXT else text
