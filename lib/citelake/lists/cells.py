"""Escapes cells for spreadsheets, and undoes what a spreadsheet did to the cells it saved."""

import re
import unicodedata

# Spreadsheets pass over white space and quotes before they look for a formula. Valid in Java too.
FORMULA_START = r"""[\s"]*[=+\-@＝＋－＠]"""
_FORMULA = re.compile(FORMULA_START)
HARMLESS = r"\s*(?:[-+]?[0-9]+(?:[.,][0-9]+)?|-+)\s*"
_HARMLESS = re.compile(HARMLESS)
_BREAKS = re.compile(r"[\t\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_ESCAPED = re.compile(rf"""="(.*)"|'({FORMULA_START}.*|[0-9.]+)""", re.DOTALL)
_FORMATTED_NUMBER = re.compile(r"([0-9]{1,3}(?:[,.' ][0-9]{3})+|[0-9]+)(?:[.,]00?)?")
_EXPONENT = re.compile(r"([1-9])[.,]([0-9]+)[Ee]\+?([0-9]{1,2})")


def escape_formula(cell: str) -> str:
    """Puts an apostrophe before a cell that a spreadsheet would take for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def tsv_cell(cell: str) -> str:
    """Escapes formulas and removes tabs and line breaks, so that a row needs no quoting."""
    if not cell.isprintable():
        cell = _BREAKS.sub(" ", cell)
    # A reader that does heed quotes would look for the closing one in the rows below.
    is_left_open = cell.startswith('"') and cell.count('"') % 2 == 1
    return f"'{cell}" if is_left_open else escape_formula(cell)


def unescape_cell(cell: str) -> str:
    """Removes the apostrophe or the `="..."` that made a spreadsheet keep the cell as text."""
    found = _ESCAPED.fullmatch(cell)
    return (found[1] or found[2] or "") if found else cell


def whole_number(cell: str) -> str:
    """Returns the digits of a whole number such as `12,345` or `12.0`, or else the cell."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell)
    # With fewer digits than the exponent asks for, the number was rounded and is another one.
    if (found := _EXPONENT.fullmatch(cell)) and len(found[2]) == int(found[3]):
        return found[1] + found[2]
    found = _FORMATTED_NUMBER.fullmatch(cell)
    return re.sub("[^0-9]", "", found[1]) if found else cell
