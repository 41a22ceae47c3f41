"""Telling this host from others."""

import ipaddress


def is_loopback(host: str | None) -> bool:
    """Whether a host is this one.

    No name is looked up, since whoever owns a name can point it anywhere.
    """
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
