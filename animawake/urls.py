"""Validation of the URLs that users enter."""

import ipaddress
from urllib.parse import SplitResult, urlsplit

PROXY_REMEDY = "set HTTPS_PROXY, HTTP_PROXY and ALL_PROXY to an address such as http://host:3128, or unset them"


def parse_url(url: str) -> SplitResult | None:
    """Return None if `url` has no host, or has an invalid port."""
    try:
        parts = urlsplit(url)
        return parts if parts.hostname and parts.port != 0 else None
    except ValueError:
        return None


def is_loopback(url: str) -> bool:
    """Return whether the host of `url` is this machine."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
