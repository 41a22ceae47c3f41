"""What keeps other sites, and text that tenants wrote, from acting through an admin's browser."""

from flask import Request, Response

from analytics.api import Forbidden

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under no-referrer, a browser would also leave its origin out of a form's request.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def require_own_origin(request: Request) -> None:
    """Refuse a change from another site, by headers that no page can set or remove."""
    if request.method in ("GET", "HEAD"):
        return
    # This one holds behind any proxy, but is sent only to HTTPS and loopback.
    if site := request.headers.get("Sec-Fetch-Site"):
        is_own = site == "same-origin"
    else:
        host = (request.origin or "").partition("://")[2]
        is_own = bool(host) and host == request.headers.get("Host")
    if not is_own:
        raise Forbidden(
            "this request did not come from the console's own pages, so nothing was changed",
            "Open the console and try again. Behind a proxy, use HTTPS or pass the Host header on",
        )


def add_security_headers(response: Response, may_keep: bool) -> Response:
    response.headers.update(_HEADERS)
    if not may_keep:
        response.cache_control.no_store = True
    return response
