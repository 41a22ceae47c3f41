"""The tiered:// URL in pipeline.yaml."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from ceilometer_tiered.core import STOCK_KINDS, TRUTH, Kind, TieredError, suggest
from ceilometer_tiered.core.policy import matches_any

SCHEME = "tiered"

# The inner URL has a query of its own, so it comes last and is taken as it stands.
_URL = re.compile(rf"{SCHEME}:(?://)?/?\?(?:(.*?)&)??to=([A-Za-z][\w+.-]*:.*)", re.DOTALL)


@dataclass(frozen=True)
class Sink:
    """A wrapped publisher, and whether it wants `fast` readings among stock's samples.

    Its readers can do without some points of the `sparse` meters. `fill` has no effect.
    """

    inner: str
    sparse: tuple[str, ...] = ()
    fast: bool = False
    fill: bool = False

    def can_skip(self, meter: str) -> bool:
        """Whether it is a counter of which this sink's readers can do without some points."""
        return STOCK_KINDS.get(meter) is Kind.CUMULATIVE and matches_any(meter, self.sparse)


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
    switches = {"fast": False, "fill": False}
    for option in filter(None, (found[1] or "").split("&")):
        name, _, value = option.partition("=")
        if name == "sparse":
            sparse += filter(None, (unquote(glob).strip() for glob in value.split(",")))
        elif name in switches and value.lower() in TRUTH:
            switches[name] = TRUTH[value.lower()]
        elif name in switches:
            raise TieredError(f"{name!r} cannot be {value!r}", f"Write {name}=true or {name}=false")
        else:
            raise TieredError(
                f"{SCHEME}:// has no option {name!r}", suggest(name, ("sparse", *switches))
            )
    if re.search(r"[?&](sparse|fast|fill)=", found[2]):
        raise TieredError(f"an option of {SCHEME}:// follows 'to'", "Move 'to=' to the end")
    return Sink(found[2], tuple(sparse), **switches)


def format_sink(sink: Sink) -> str:
    sparse = f"sparse={','.join(sink.sparse)}&" if sink.sparse else ""
    switches = "fast=true&" * sink.fast + "fill=true&" * sink.fill
    return f"{SCHEME}://?{sparse}{switches}to={sink.inner}"
