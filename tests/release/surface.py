"""Prints what programs can rely on, one fact a line. It imports only public names.

It runs as a process of its own, since importing the WSGI application sets up logging.
With --imported, a name counts even if its module only imports it, as one that has moved does.
"""

import importlib
import inspect
import pkgutil
import re
import sys
from importlib import metadata
from unittest import mock

from cliff.app import App
from flask import Flask

PACKAGES = ("analytics", "ceilometer_tiered")
DOCUMENTED = {"analytics.profiling._source": ["Source"]}


def commands():
    with mock.patch.object(App, "run", autospec=True) as run:
        importlib.import_module("analytics.cli").main(["--version"])
    app = run.call_args.args[0]
    yield from _arguments("tierctl", app.parser)
    for name, entry in app.command_manager:
        yield from _arguments(f"tierctl {name}", entry.load()(app, None).get_parser(name))


def _arguments(command, parser):
    places = [action for action in parser._actions if not action.option_strings]
    needed = []
    for action in parser._actions:
        names = action.option_strings or [f"#{places.index(action) + 1}"]
        takes = {None: "1", 0: "0"}.get(action.nargs, action.nargs)
        for name in names:
            yield f"flag {command} {name} takes {takes}"
            yield from (f"choice {command} {name} {choice}" for choice in action.choices or ())
        if action.required and action.nargs != "*":
            needed.append(names[-1])
    yield f"command {command} needs ({', '.join(sorted(needed))})"


def entry_points():
    for entry in metadata.distribution("ceilometer-tiered").entry_points:
        # Only the live tests have CloudKitty, whose processor loads its collector there.
        loaded = None if entry.group.startswith("cloudkitty.") else entry.load()
        yield f"entry-point {entry.group} {entry.name}"
        if entry.group == "oslo.config.opts":
            for group, options in loaded():
                for each in options:
                    yield f"option {entry.name} [{group}] {each.dest} {type(each.type).__name__}"
                    for choice in getattr(each.type, "choices", None) or ():
                        yield f"choice {entry.name} [{group}] {each.dest} {choice}"
        if entry.group == "oslo.policy.policies":
            yield from (f"policy {rule.name} is {rule.check_str}" for rule in loaded())


def routes():
    with mock.patch.object(Flask, "__init__", autospec=True, side_effect=Flask.__init__) as made:
        importlib.import_module("analytics.api.wsgi")
    for call in made.call_args_list:
        rules = list(call.args[0].url_map.iter_rules())
        mount = "" if any(each.rule == "/healthcheck" for each in rules) else "/console"
        for each in rules:
            path = re.sub("<[^>]*>", "{}", each.rule)
            yield from (f"route {m} {mount}{path}" for m in each.methods - {"HEAD", "OPTIONS"})


def names(imported):
    for package in PACKAGES:
        for module in _public_modules(package):
            yield f"module {module.__name__}"
            for name, value in vars(module).items():
                home = getattr(value, "__module__", None)
                is_own = home == module.__name__ or (imported and _is_ours(home))
                if name in getattr(module, "__all__", ()) or (is_own and name[0] != "_"):
                    yield from _describe(f"{module.__name__}.{name}", value)
    for module, documented in DOCUMENTED.items():
        for name in documented:
            yield from _describe(f"{module}.{name}", getattr(importlib.import_module(module), name))


def _public_modules(name):
    module = importlib.import_module(name)
    yield module
    for found in pkgutil.iter_modules(getattr(module, "__path__", ())):
        if not found.name.startswith("_"):
            yield from _public_modules(f"{name}.{found.name}")


def _is_ours(module):
    return isinstance(module, str) and module.partition(".")[0] in PACKAGES


def _describe(name, value):
    yield f"name {name}"
    if inspect.isfunction(value):
        yield from _parameters(name, value)
    elif inspect.isclass(value):
        yield from _parameters(name, value)
        yield f"abstract {name} ({', '.join(sorted(getattr(value, '__abstractmethods__', ())))})"
        for base in value.__mro__:
            if base not in (value, object) and not base.__name__.startswith("_"):
                yield f"base {name} {base.__name__}"
            for member in vars(base) if _is_ours(base.__module__) else ():
                if not member.startswith("_"):
                    yield from _describe(f"{name}.{member}", getattr(value, member))


def _parameters(name, function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        # It is a subclass of a built-in type.
        return
    for place, each in enumerate(parameters, 1):
        yield f"parameter {name} {'*' if each.kind is each.KEYWORD_ONLY else place} {each.name}"
    needed = (
        each.name
        for each in parameters
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    )
    yield f"call {name} needs ({', '.join(needed)})"


if __name__ == "__main__":
    facts = {*routes(), *commands(), *entry_points(), *names("--imported" in sys.argv)}
    print(*sorted(facts), sep="\n")
