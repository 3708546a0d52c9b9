"""OAI-PMH records in XML: a server's pages, and metha's cache."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from lxml import etree

from citelake.sources.cleaning import dates, dublin_core
from citelake.sources.cleaning.elements import Element, Origin, content, local_name
from citelake.sources.model import Deletion, Entry
from citelake.sources.problems import NO_IDENTIFIER, BadRecord, NotRecords, WrongSource

_MARKED_UP = ("title", "description")
_REQUEST = re.compile(rb"<request(?:\s[^<>]*)?>([^<]*)")
_ERROR = re.compile(rb"""<(?:\w+:)?error\s[^<>]*code=["'](\w+)""")
_OTHER_VERB = re.compile(rb"<(?:\w+:)?(Identify|ListSets|ListMetadataFormats|ListIdentifiers)[\s>]")


def read(record: Element, origin: Origin) -> Iterator[Entry]:
    return read_record(record, _repository(origin.endpoint, origin.path))


def read_record(record: Element, repository: str | None) -> Iterator[Entry]:
    header, metadata = record.find("{*}header"), record.find("{*}metadata")
    identifier = content(record.find("{*}header/{*}identifier"))
    if not identifier:
        if content(record):
            raise BadRecord(NO_IDENTIFIER)
        return  # each of metha's files has one empty record
    datestamp = content(header.find("{*}datestamp"))
    if header.get("status") == "deleted":
        yield Deletion(identifier, dates.deletion_version(datestamp), repository)
        return

    dc = defaultdict(list)
    for element in () if metadata is None else metadata.iterdescendants(etree.Element):
        name = local_name(element.tag)
        # An element that starts with another only groups fields, unless it is marked-up text.
        has_text = name in _MARKED_UP or (element.text and not element.text.isspace())
        if has_text and (value := content(element)):
            dc[name].append(value)
    yield dublin_core.read(identifier, datestamp, repository, dc)


def last_endpoint(data: bytes, otherwise: str) -> str:
    """The endpoint that the last page to begin in the data names, which can be none."""
    end = len(data)
    while (end := data.rfind(b"<request", 0, end)) >= 0:
        if request := _REQUEST.match(data, end):
            return request[1].decode(errors="replace").strip()
    return otherwise


def check_page_without_records(page: bytes) -> None:
    """An empty list is fine, but an error must not pass for one."""
    error, verb = _ERROR.search(page), _OTHER_VERB.search(page)
    if error and error[1] != b"noRecordsMatch":
        raise WrongSource(f"is an OAI-PMH error response ({error[1].decode()})")
    if verb and b"ListRecords" not in page:
        raise NotRecords(f"is a response to {verb[1].decode()}")


def metha_repository(path: str) -> str | None:
    """The endpoint that the file's folder names, if it is one of metha's."""
    return dublin_core.repository_name(_metha_url(path))


@lru_cache(maxsize=256)
def _repository(endpoint: str, path: str) -> str | None:
    return dublin_core.repository_name(endpoint) or metha_repository(path)


def _metha_url(path: str) -> str | None:
    """metha names each endpoint's folder `set#format#URL`, in base64."""
    folder = path.rpartition("/")[0].rpartition("/")[2]
    try:
        return base64.urlsafe_b64decode(folder + "==").decode().rpartition("#")[2]
    except ValueError:
        return None
