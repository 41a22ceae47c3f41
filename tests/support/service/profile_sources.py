"""Opening a source as the service does, and reading its answer."""

from oslo_config import cfg

from analytics.profile_sources.loading import open_sources, register_source_options
from ceilometer_tiered.core import Facts, SeriesKey
from ceilometer_tiered.core.policy import RuleSet
from ceilometer_tiered.files import load_mapping

MAPPING = load_mapping()


def configured(names):
    conf = cfg.ConfigOpts()
    register_source_options(conf)
    conf([], default_config_files=[], default_config_dirs=[])
    conf.set_override("sources", names, "profiles")
    return conf


def no_session():
    raise AssertionError("This source has no use for Keystone")


def source(name, session=None, **options):
    conf = configured([name])
    for option, value in options.items():
        conf.set_override(option, value, f"profiles_{name}")
    return open_sources(conf, (lambda: session) if session else no_session, MAPPING.flags)[name]


def flags_of(answer, resource, meter="cpu", project=None):
    facts = Facts(SeriesKey(resource, meter), project)
    return RuleSet(MAPPING, answer.profiles).judge(facts).flags


def protected(answer):
    """{alarm's name: [(meter, resources, projects)]}"""
    found = {}
    for profile in answer.profiles:
        assert profile.flags == {"critical": True}
        selector = profile.selector
        entry = (*selector.meter, list(selector.resource), list(selector.project))
        found.setdefault(profile.name.split()[1], []).append(entry)
    return found


def page_of(items, key, request, size=2):
    """What follows the request's marker, in pages that are smaller than it asks for."""
    keys = [item[key] for item in items]
    start = keys.index(request.args["marker"]) + 1 if "marker" in request.args else 0
    return items[start : start + size]
