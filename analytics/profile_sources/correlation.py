"""An event correlation engine, which knows the meters that move together."""

from collections.abc import Iterator

import networkx as nx
from oslo_config import cfg

from analytics.common.http import paged
from analytics.profile_sources.answer import Answer, Correlation
from analytics.profile_sources.rest import URL_OPTS, ask_url, listed, name_of, reply_of
from analytics.profile_sources.source import Source, capped, is_name, literals, shown
from ceilometer_tiered.core import Field
from ceilometer_tiered.core.policy import INDEPENDENT, Profile, Selector

_EVERYWHERE = ""


class CorrelationSource(Source):
    default_interval = 3600
    opts = (cfg.StrOpt("url", help="Where the engine lists its correlations."), *URL_OPTS)

    def fetch(self) -> Answer:
        url = self.required("url")
        profiles, correlations, warnings = [], [], []
        following = _Following()
        with reply_of(name_of(url)):
            for entry in self._entries(url):
                leader, follower = _meter(entry["leader"]), _meter(entry["follower"])
                ids = [each.text() for each in entry["resources"].items()]
                if entry["resources"] and not ids:
                    continue
                pair = f"{shown(follower)} follows {shown(leader)}"
                if not following.admit(leader, follower, set(ids or [_EVERYWHERE])):
                    warnings.append(f"'{pair}' is left out, as it closes a circle with no leader")
                    continue
                resources = literals(ids)
                correlations.append(Correlation(leader, follower, Selector(resource=resources)))
                selector = Selector(literals([follower]), resources)
                profiles.append(Profile(f"correlation: {pair}", selector, {INDEPENDENT: False}))
        return Answer(tuple(profiles), correlations=tuple(correlations), warnings=capped(warnings))

    def _entries(self, url: str) -> Iterator[Field]:
        def page(marker: str | None) -> tuple[list[Field], str | None]:
            reply = ask_url(url, self, {"marker": marker} if marker else None).require_format(1)
            return listed(reply["correlations"]), reply["next"].text("") or None

        return paged(name_of(url), page)


class _Following:
    """The resources on which each meter follows another."""

    def __init__(self) -> None:
        self._pairs: dict[tuple[str, str], set[str]] = {}

    def admit(self, leader: str, follower: str, resources: set[str]) -> bool:
        graph = nx.DiGraph(
            [
                pair
                for pair, others in self._pairs.items()
                if _EVERYWHERE in others or _EVERYWHERE in resources or others & resources
            ]
        )
        graph.add_nodes_from((leader, follower))
        if nx.has_path(graph, follower, leader):
            return False
        self._pairs.setdefault((leader, follower), set()).update(resources)
        return True


def _meter(value: Field) -> str:
    if not is_name(value.text()):
        value.fail(f"no meter is called {shown(value.text())!r}", "Give one meter's name")
    return value.text()
