"""Keeps other web sites from reaching the API through a user's browser."""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def names_this_service(host_header: str, allowed_hosts: Collection[str]) -> bool:
    """False for a name that a stranger's DNS could have pointed here."""
    name = _host_name(host_header)
    return name is not None and (is_loopback(name) or name in map(_host_name, allowed_hosts))


def comes_from_another_site(method: str, headers: Headers) -> bool:
    """True for what a foreign page makes a browser send. Following a link is not counted."""
    if site := headers.get("sec-fetch-site"):
        follows_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not follows_link
    # Over plain HTTP beyond loopback, browsers send only Origin.
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _host_name(authority: str) -> str | None:
    try:
        return urlsplit(f"//{authority}").hostname
    except ValueError:
        return None
