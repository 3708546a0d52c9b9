"""Web addresses from the command line, and from lists as people keep them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from citelake.errors import UsageError
from citelake.identifiers.url import LONGEST_URL
from citelake.sources.lists.cells import unguarded
from citelake.sources.lists.table import NO_SEPARATOR, find_header, rows_below
from citelake.sources.lists.text import read_head, read_lines
from citelake.web.addresses import origin_of

# The more telling name wins where a table has several, such as `url` beside `oai_url`.
_COLUMNS = [
    re.compile(r"(?:oai(?:pmh)?)?(?:baseurl|endpoint(?:url)?)s?|oai(?:pmh)?(?:url|link)?"),
    re.compile(r"sitemap(?:url)?s?"),
    re.compile(r"(?:url|uri|link|address|site|website)s?"),
]
_URL = re.compile(r"""(?:^|(?<=[\s,;|"'<(]))https?://(?:(?![,;|]"?https?://)[^\s"])+""", re.I)
_BARE = re.compile(r"(?:[a-z0-9-]+\.)+[a-z]{2,}(?::[0-9]+)?(?:/[^\s,;]*)?", re.IGNORECASE)
_COMMENT = re.compile(r'^[\s"]*#.*|\s#.*', re.DOTALL)
_MOST_WARNINGS = 5


@dataclass
class AddressList:
    """Iterating gives the addresses in their order, repeats too."""

    arguments: Sequence[str]
    warnings: list[str] = field(default_factory=list)
    skipped_count: int = 0

    def __iter__(self) -> Iterator[str]:
        self.warnings, self.skipped_count = [], 0
        for argument in self.arguments:
            if "://" in argument:
                yield _typed(argument)
            elif Path(argument).exists():
                yield from self._read(Path(argument))
            else:
                raise UsageError(f"{argument} is no file, and no URL: those start with https://")

    def _read(self, path: Path) -> Iterator[str]:
        read_head(path, path)
        has_address = False
        for line, text, is_cell in _entries(path):
            try:
                address = _address_in(text, is_cell)
            except ValueError as problem:
                raise UsageError(f"{path}, line {line}: {problem}") from None
            if address:
                has_address = True
                yield address
            elif text.strip(' \t,;"\x1a') and (has_address or is_cell or "://" in text):
                # What stands above the first address is a title or a header.
                self.skipped_count += 1
                if len(self.warnings) < _MOST_WARNINGS:
                    self.warnings.append(f"{path}, line {line}: no web address in {text[:60]!r}")
        if not has_address:
            raise UsageError(f"{path} has no http or https addresses: give one a line")


def _typed(argument: str) -> str:
    if not origin_of(argument.strip()):
        raise UsageError(f"{argument} is no http or https address: check its spelling")
    return _tidy(argument.strip())


def _entries(path: Path) -> Iterator[tuple[int, str, bool]]:
    """Each line's number and text, or its cell where a header names the column."""
    header = find_header(read_lines(path, path), _understand)
    if header and header.separator != NO_SEPARATOR:
        for row in rows_below(header, read_lines(path, path)):
            if not row.cells[0].lstrip().startswith("#"):
                yield row.line, unguarded(row.cells[header.places["url"]].strip()), True
        return
    for number, line in enumerate(read_lines(path, path), start=1):
        text = _COMMENT.sub("", line).strip()
        if not _understand([text]):
            yield number, text, False


def _understand(names: list[str]) -> dict[str, int]:
    if any("://" in name for name in names):
        return {}
    plain = [re.sub("[^a-z]", "", name.lower()) for name in names]
    places = (at for known in _COLUMNS for at, name in enumerate(plain) if known.fullmatch(name))
    return next(({"url": place} for place in places), {})


def _address_in(text: str, is_cell: bool) -> str | None:
    found = list(_URL.finditer(text))
    if len(found) > 1:
        raise ValueError("it has several addresses: add a header line that calls one column url")
    if not found:
        bare = text.strip(' \t,;"')
        return f"https://{bare}" if _BARE.fullmatch(bare) and _is_no_file_name(bare) else None
    url, before, after = found[0][0], text[: found[0].start()], text[found[0].end() :]
    if not is_cell and not before.endswith('"'):
        # Words after a separator are the next column. A URL has no space.
        is_table = after.startswith('"') or (after.startswith(" ") and after.strip(" \t,;"))
        url = (re.split("[,;|]", url)[0] if is_table else url).rstrip(",;|")
    url = url.removesuffix({"<": ">", "(": ")", "'": "'"}.get(before[-1:], ""))
    return _tidy(url) if origin_of(url) and len(url) <= LONGEST_URL else None


def _is_no_file_name(text: str) -> bool:
    return not text.lower().endswith((".txt", ".csv", ".tsv", ".xlsx")) or "/" in text


def _tidy(url: str) -> str:
    """The scheme and host in one spelling, and without credentials, which would end in a table."""
    rest = re.sub(r"^[^/?#]*", "", url.partition("://")[2]).partition("#")[0]
    return f"{origin_of(url)}/{rest.removeprefix('/')}"
