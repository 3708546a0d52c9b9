"""Takes the references out of a Word document: its list of them, or else its notes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from citelake.lists import footnotes
from citelake.lists.headings import is_caption, is_next_section, is_references_heading
from citelake.lists.office import opened
from citelake.lists.printed import has_year, is_reference, is_whole, remark
from citelake.lists.text import ListText

# The library's own lists of paragraphs and runs leave out content controls, fields and tracked
# insertions, which is where Word and the reference managers put a bibliography.
_BLOCKS = ".//*[self::w:p or self::w:tr][not(ancestor::w:tr or ancestor::w:p)]"
_RUNS = ".//w:r[not(ancestor::w:moveFrom or ancestor::w:del or ancestor::w:txbxContent)]"
_NOTE_MARKS = ".//*[self::w:footnoteReference or self::w:endnoteReference][not(ancestor::w:del)]"
_ID = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}id"
_HEADING_STYLE = re.compile(r"heading ([1-9])|caption", re.IGNORECASE)
_CAPTION_LEVEL = 10
_BODY_LEVEL = 11


class _Paragraph(NamedTuple):
    text: str
    level: int  # of a heading, from 1


class Document(NamedTuple):
    text: ListText | None  # its list of references, if it has one
    cited: list[str]  # the references in its notes
    remarks: list[str]


def read_document(path: Path) -> Document:
    """The list is what stands under headings such as "References", or else the whole text."""
    import docx  # slow to import

    with opened(path) as file:
        document = docx.Document(file)
        paragraphs = list(_paragraphs(document))
        cited, not_cited = footnotes.references_in(_notes(document))
    lines, left_out = _under_references(paragraphs)
    part = "the document's section of references"
    if not any(map(str.strip, lines)):
        lines = [text for text, level in paragraphs if level == _BODY_LEVEL]
        part = "the whole document"
        if cited and sum(map(is_reference, lines)) <= len(list(filter(str.strip, lines))) / 2:
            lines, left_out = [], not_cited
    text = ListText(path, "\n".join(lines).encode(), part) if lines or not cited else None
    return Document(text, cited, remark("left out, as no references of the list", left_out))


def _paragraphs(document: Any) -> Iterator[_Paragraph]:
    # A style's id is in the user's language, but its name is in English.
    headings = ((one.style_id, _HEADING_STYLE.fullmatch(one.name or "")) for one in document.styles)
    levels = {style: int(found[1] or _CAPTION_LEVEL) for style, found in headings if found}
    for block in document.element.body.xpath(_BLOCKS):
        if cells := block.xpath("self::w:tr//w:tc"):
            texts = (" ".join(map(_text, cell.xpath(".//w:p"))) for cell in cells)
            yield _Paragraph("\t".join(" ".join(text.split()) for text in texts), _BODY_LEVEL)
            continue
        # A line break parts two references, or the lines of one.
        lines = [line for line in _text(block).split("\n") if line.strip()]
        text = ("\n" if sum(map(has_year, lines)) > max(1, len(lines) / 2) else " ").join(lines)
        level = levels.get(getattr(block, "style", None), _BODY_LEVEL)
        yield _Paragraph(text, level if text else _BODY_LEVEL)


def _notes(document: Any) -> Iterator[str]:
    """Yields the text of each footnote and endnote, in the order in which they are called."""
    from docx.oxml import parse_xml

    texts = {}
    for relation in document.part.rels.values():
        if relation.reltype.endswith(("/footnotes", "/endnotes")):
            for note in parse_xml(relation.target_part.blob).iterchildren(
                "{*}footnote", "{*}endnote"
            ):
                lines = map(_text, note.iter("{*}p"))
                texts[f"{note.tag}Reference", note.get(_ID)] = list(lines)
    for mark in document.element.body.xpath(_NOTE_MARKS):
        yield from texts.pop((mark.tag, mark.get(_ID)), [])


def _text(paragraph: Any) -> str:
    return "".join(run.text for run in paragraph.xpath(_RUNS))


def _under_references(paragraphs: list[_Paragraph]) -> tuple[list[str], list[str]]:
    """Returns the list's paragraphs, and those left out that may belong to it."""
    lines: list[str] = []
    left_out: list[str] = []
    section_level = 0  # outside such a section
    interruption: list[str] = []  # a caption, and what has followed it
    for text, level in paragraphs:
        if is_references_heading(text):
            section_level, interruption = 1 if level >= _CAPTION_LEVEL else level, []
        elif level <= section_level or is_next_section(text):
            section_level = 0
        elif not section_level:
            left_out += [text] if lines and is_reference(text) and len(text) < 500 else []
        elif (
            level == _CAPTION_LEVEL or is_caption(text) or (interruption and not is_reference(text))
        ):
            interruption.append(text)
        elif level == _BODY_LEVEL:
            left_out += filter(str.strip, interruption)
            lines.append(text)
            interruption = []
    return lines, left_out + [text for text in interruption[1:] if is_whole(text)]
