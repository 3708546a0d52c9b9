"""Turns the references of a Word document into text, with one paragraph or table row a line."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import docx

from citelake.lists.columns import simplified
from citelake.lists.office import open_office_file
from citelake.lists.text import ListText
from citelake.lists.wrapping import has_year

# The library's own lists of paragraphs and runs leave out content controls, fields and tracked
# insertions, which is where Word and the reference managers put a bibliography.
_BLOCKS = ".//*[self::w:p or self::w:tr][not(ancestor::w:tr or ancestor::w:p)]"
_RUNS = ".//w:r[not(ancestor::w:moveFrom or ancestor::w:del or ancestor::w:txbxContent)]"
_REFERENCES_HEADING = re.compile(
    r"[0-9]{0,2}(?:(?:listof|cited|selected)?(?:references|bibliography)(?:cited|andnotes)?"
    r"|referencelist|(?:works|literature)cited|literatur(?:verzeichnis)?|bibliogra(?:phie|f[ií]a)"
    r"|références|refer[eê]ncias|(?:список)?литератур[аы]|参考文献)"
)
_NEXT_HEADING = re.compile(
    r"(?:appendix|appendices|acknowledge?ments?|supplementary \w+|supporting information|tables?"
    r"|figures?|figure (?:legends|captions))(?:\s*$|\s+[A-Z]?[0-9]*\b[.:]?(?:\s|$)|:)",
    re.IGNORECASE,
)
_HEADING_STYLE = re.compile(r"heading ([1-9])", re.IGNORECASE)
_BODY_LEVEL = 10


class _Paragraph(NamedTuple):
    text: str
    level: int  # of a heading, from 1


def document_text(path: Path) -> ListText:
    """Returns what stands under headings such as "References", or else the whole document."""
    with open_office_file(path) as file:
        paragraphs = list(_paragraphs(docx.Document(file)))
    if lines := list(_under_references(paragraphs)):
        return ListText(path, "\n".join(lines).encode(), "the document's section of references")
    lines = [text for text, level in paragraphs if level == _BODY_LEVEL]
    return ListText(path, "\n".join(lines).encode(), "the whole document")


def _paragraphs(document: Any) -> Iterator[_Paragraph]:
    # A style's id is in the user's language, but its name is in English.
    headings = ((one.style_id, _HEADING_STYLE.fullmatch(one.name or "")) for one in document.styles)
    levels = {style: int(found[1]) for style, found in headings if found}
    for block in document.element.body.xpath(_BLOCKS):
        if cells := block.xpath("self::w:tr//w:tc"):
            texts = (" ".join(map(_text, cell.xpath(".//w:p"))) for cell in cells)
            yield _Paragraph("\t".join(" ".join(text.split()) for text in texts), _BODY_LEVEL)
            continue
        # A line break parts two references, or the lines of one.
        lines = [line for line in _text(block).split("\n") if line.strip()]
        text = ("\n" if sum(map(has_year, lines)) > max(1, len(lines) / 2) else " ").join(lines)
        yield _Paragraph(text, levels.get(getattr(block, "style", None), _BODY_LEVEL))


def _text(paragraph: Any) -> str:
    return "".join(run.text for run in paragraph.xpath(_RUNS))


def _under_references(paragraphs: list[_Paragraph]) -> Iterator[str]:
    section_level = 0  # outside such a section
    for text, level in paragraphs:
        if _REFERENCES_HEADING.fullmatch(simplified(text)):
            section_level = 1 if level == _BODY_LEVEL else level
        elif level <= section_level or _NEXT_HEADING.match(text):
            section_level = 0
        elif section_level and level == _BODY_LEVEL:
            yield text
