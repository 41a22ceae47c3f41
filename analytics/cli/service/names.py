"""Names that people type, as the ids that the service takes."""

import glob
import logging
from collections.abc import Sequence

from analytics.cli.client import ServiceClient
from analytics.http import UnreachableError
from ceilometer_tiered.core import TieredError
from ceilometer_tiered.diagnostics import listing

LOG = logging.getLogger(__name__)

# So that the query fits in a URL.
_AT_ONCE = 20


def resolved(
    client: ServiceClient, kind: str, texts: Sequence[str], as_globs: bool = False
) -> list[str]:
    """What fits no series is kept with a warning, since its series may be yet to come."""
    parts = (list(texts[start : start + _AT_ONCE]) for start in range(0, len(texts), _AT_ONCE))
    try:
        found = [n for part in parts for n in client.get("series/names", **{kind: part})["names"]]
    except UnreachableError:
        raise
    except TieredError as error:
        LOG.warning("names are taken for ids, as they cannot be looked up: %s", error.cause)
        return list(texts)
    ids: list[str] = []
    for each in found:
        if each["is_name"]:
            LOG.info("%r is %s.", each["text"], listing(each["ids"]))
            ids += map(glob.escape, each["ids"]) if as_globs else each["ids"]
        else:
            if not each["ids"]:
                LOG.warning("no %s in the plan is %r; check its spelling", kind, each["text"])
            ids.append(each["text"])
    return ids
