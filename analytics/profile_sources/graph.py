"""Who depends on whom."""

from collections.abc import Iterable

import networkx as nx

from analytics.profile_sources.answer import Dependency


def graph_of(dependencies: Iterable[Dependency]) -> "nx.DiGraph[str]":
    """The graph whose edges run from a resource to what it depends on."""
    return nx.DiGraph([(each.dependent, each.depends_on) for each in dependencies])


def dependents_of(resource_id: str, dependencies: Iterable[Dependency]) -> set[str]:
    """Everything that depends on the resource at any remove, never the resource itself."""
    graph = graph_of(dependencies)
    return set(nx.ancestors(graph, resource_id)) if resource_id in graph else set()
