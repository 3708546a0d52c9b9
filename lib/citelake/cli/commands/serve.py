"""`citelake serve`."""

from __future__ import annotations

import socket
import sys
from collections import defaultdict
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from citelake.cli.arguments import Options, command, count, option
from citelake.console import say, warn
from citelake.errors import CitelakeError, UsageError
from citelake.web.contact import chosen_contact

if TYPE_CHECKING:
    from citelake.oai.serve.application import Application

# lxml, which most harvesters use, refuses a text of over 10 MB, and base64 adds a third.
_MAX_INLINE_BYTES = 7_000_000
_NO_EMAIL = "nobody@example.invalid"
_THREADS = 8
# What lies beyond them is named when a request first meets it.
_FILES_CHECKED_AT_START = 10_000
_MAX_NAMED_FOR_A_REASON = 10
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


@command(
    "serve a folder by OAI-PMH",
    "serve my-folder --port 8080",
    option("folder", "DIR", "the folder whose public files are served", type=Path),
    option("--port", "N", "the port to listen on (default: 8000)", type=int, default=8000),
    option("--host", None, "the address to listen on (default: 127.0.0.1)", default="127.0.0.1"),
    option("--base-url", "URL", "the public address, as behind a proxy (default: each request's)"),
    option("--name", None, "the repository's name (default: the folder's)"),
    option(
        "--exclude",
        "PATTERN",
        "withhold the names or whole paths that match, such as '*.bak'; repeat it for more",
        action="append",
        default=[],
    ),
    count("--inline-bytes", 2**20, "the size of the largest file that oai_didl embeds"),
    option("--contact", "EMAIL", "the repository's adminEmail (default: CITELAKE_CONTACT)"),
)
def serve(options: Options) -> int:
    from waitress import create_server

    from citelake.oai.serve.application import MAX_REQUEST_BYTES

    application = _application(options)
    try:
        server = create_server(
            application,
            host=options.host,
            port=options.port,
            threads=_THREADS,
            ident="citelake",
            max_request_body_size=MAX_REQUEST_BYTES,
        )
    except (OSError, ValueError, OverflowError) as error:
        raise CitelakeError(
            f"cannot listen on {options.host}, port {options.port} ({error}): "
            "give another --port or --host"
        ) from None
    host = f"[{options.host}]" if ":" in options.host else options.host
    local_url = f"http://{host}:{getattr(server, 'effective_port', options.port)}/oai"
    proxied = f", for {application.site.base_url}" if options.base_url else ""
    say(f"Serving {application.folder.root} at {local_url}{proxied}")
    sys.stdout.flush()
    server.run()
    return 0


def _application(options: Options) -> Application:
    from citelake.oai.serve.application import Application
    from citelake.oai.serve.folder import Folder
    from citelake.oai.serve.formats import Site
    from citelake.web.addresses import origin_of

    if not options.folder.is_dir():
        raise UsageError(f"{options.folder} is no folder: name the one to serve")
    if options.inline_bytes > _MAX_INLINE_BYTES:
        raise UsageError(f"harvesters refuse larger texts: give --inline-bytes {_MAX_INLINE_BYTES}")
    root_url = ""
    if url := options.base_url:
        if not origin_of(url) or not url.isprintable() or set(url) & set("?# "):
            raise UsageError(f"--base-url {url} is not like https://example.org/repository")
        root_url = url.rstrip("/").removesuffix("/oai") + "/"
    email = chosen_contact(options.contact)
    if not email or "://" in email:
        warn(f"adminEmail is {_NO_EMAIL}: give --contact, or set CITELAKE_CONTACT")
        email = _NO_EMAIL
    folder = Folder(options.folder, options.exclude, _naming_withheld())
    if not folder.is_shown():
        raise UsageError(f"all of {options.folder} is withheld: serve a copy of what is public")
    for _ in islice(folder.files(), _FILES_CHECKED_AT_START):
        pass
    site = Site(root_url, options.name or folder.root.name, email, options.inline_bytes)
    return Application(folder, site, _own_names(options.host, is_proxied=bool(root_url)))


def _naming_withheld() -> Callable[[Path, str], None]:
    named: dict[str, set[Path]] = defaultdict(set)

    def name(path: Path, reason: str) -> None:
        if path not in named[reason] and len(named[reason]) <= _MAX_NAMED_FOR_A_REASON:
            named[reason].add(path)
            is_last = len(named[reason]) > _MAX_NAMED_FOR_A_REASON
            warn(f"withholding {path}{', and any more like it' if is_last else ''}: {reason}")

    return name


def _own_names(listening_on: str, *, is_proxied: bool) -> Callable[[str], bool]:
    """Others ask by this machine's name, or by one without a dot, which no web site has."""
    if listening_on in _LOOPBACK:
        return lambda host: is_proxied and "." not in host
    machine = socket.gethostname()
    names = {name.lower() for name in (listening_on, machine, f"{machine}.local", socket.getfqdn())}
    return lambda host: host in names or "." not in host
