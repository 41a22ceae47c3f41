"""The tiered:// URL in pipeline.yaml."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from ceilometer_tiered.core import TRUTH, TieredError, suggest
from ceilometer_tiered.core.policy import matches_any

SCHEME = "tiered"

# The inner URL has a query of its own, so it comes last and is taken as it stands.
_URL = re.compile(rf"{SCHEME}:(?://)?/?\?(?:(.*?)&)??to=([A-Za-z][\w+.-]*:.*)", re.DOTALL)


@dataclass(frozen=True)
class Sink:
    """A wrapped publisher, the meters that it takes unrestored, and if it wants fast points."""

    inner: str
    sparse: tuple[str, ...] = ()
    fast: bool = False

    def restores(self, meter: str) -> bool:
        return not matches_any(meter, self.sparse)


def parse_sink(url: str) -> Sink:
    found = _URL.fullmatch(url)
    # Messages leave the URL out, because the inner one may hold a password.
    if not found:
        raise TieredError(
            f"a {SCHEME}:// publisher names no publisher to wrap",
            f"Write it like {SCHEME}://?to=gnocchi://",
        )
    if found[2].startswith(f"{SCHEME}:"):
        raise TieredError(f"a {SCHEME}:// publisher wraps another", "Remove one of the two")
    sparse: list[str] = []
    fast = False
    for option in filter(None, (found[1] or "").split("&")):
        name, _, value = option.partition("=")
        if name == "sparse":
            sparse += filter(None, (unquote(glob).strip() for glob in value.split(",")))
        elif name == "fast" and value.lower() in TRUTH:
            fast = TRUTH[value.lower()]
        elif name == "fast":
            raise TieredError(f"'fast' cannot be {value!r}", "Write fast=true or fast=false")
        else:
            raise TieredError(
                f"{SCHEME}:// has no option {name!r}", suggest(name, ("sparse", "fast"))
            )
    if re.search(r"[?&](sparse|fast)=", found[2]):
        raise TieredError(f"an option of {SCHEME}:// follows 'to'", "Move 'to=' to the end")
    return Sink(found[2], tuple(sparse), fast)


def format_sink(sink: Sink) -> str:
    sparse = f"sparse={','.join(sink.sparse)}&" if sink.sparse else ""
    return f"{SCHEME}://?{sparse}{'fast=true&' if sink.fast else ''}to={sink.inner}"
