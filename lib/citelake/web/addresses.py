"""Parses web addresses, and checks that a host is public before anything connects to it."""

import ipaddress
import re
import socket
from urllib.parse import urljoin, urlsplit

from citelake.identifiers.url import ascii_host
from citelake.web.failures import Refused

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f.]*:[0-9a-f:.]+")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def origin_of(url: str) -> str | None:
    """Returns `scheme://host[:port]`, or None unless the URL is http or https."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname and ascii_host(parts.hostname), parts.port
    except ValueError:
        return None
    # Parsers disagree on where a host with a backslash ends.
    if parts.scheme not in _DEFAULT_PORTS or "\\" in parts.netloc:
        return None
    if not host or not _HOST.fullmatch(host):
        return None
    authority = f"[{host}]" if ":" in host else host
    has_own_port = port not in (None, _DEFAULT_PORTS[parts.scheme])
    return f"{parts.scheme}://{authority}{f':{port}' if has_own_port else ''}"


def host_of(url: str) -> str:
    """Returns the host that rate limits apply to. Scheme, port and `www.` are ignored."""
    return (urlsplit(origin_of(url) or "").hostname or "").removeprefix("www.")


def resolve(base: str, link: str) -> str | None:
    """Returns the link as an absolute http or https URL, or None if it is not one."""
    try:
        url = urljoin(base, link.strip()).partition("#")[0]
    except ValueError:
        return None
    return url if origin_of(url) else None


def public_addresses(host: str) -> list[str]:
    """Resolves the host name. Raises Refused if any of its addresses is private."""
    found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(map(is_public, addresses)):
        raise Refused(f"{host} is a private address: add --allow-private if you trust it")
    return addresses


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    return ip.is_global and not ip.is_multicast
