"""Each command, flag, option, route and Python name that the manual shows exists."""

import importlib
import re
from importlib import metadata
from pathlib import Path
from unittest import mock

import pytest
from cliff.app import App

from analytics.api.handlers import ENDPOINTS
from ceilometer_tiered.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
on_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def code_on(page):
    """The lines of a page's blocks of code, and its spans of code."""
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    fenced = re.compile(r"^ *```.*?^ *```", re.M | re.S)
    prose = fenced.sub("", text)
    return [
        *"\n".join(fenced.findall(text)).splitlines(),
        *re.findall(r"^    +(\S.*)", prose, re.M),
        *(" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)),
    ]


@pytest.fixture(scope="module")
def flags():
    """Each command's flags."""
    with mock.patch.object(App, "run", autospec=True) as run:
        main(["--version"])
    app = run.call_args.args[0]
    return {
        name: {
            *app.parser._option_string_actions,
            *entry.load()(app, None).get_parser(name)._option_string_actions,
        }
        for name, entry in app.command_manager
    }


def unknown_in(line, flags):
    for called in re.findall(r"(?:^|\$ |\$\(|sudo |&& )tierctl ([a-z][^|#&;)]*)", line):
        words = called.split()
        command = next((c for c in (" ".join(words[:2]), words[0]) if c in flags), None)
        if command:
            used = re.findall(r"(?<![\w-])--?[a-z][\w-]*", called)
            yield from (f"{command} {flag}" for flag in used if flag not in flags[command])
        elif words[1:] or not any(name.startswith(f"{words[0]} ") for name in flags):
            yield called


@pytest.mark.parametrize(
    ("line", "unknown"),
    [
        ("KEY=$(tierctl setup --no-billing)", []),
        ("tierctl usage", []),
        ("tierctl plan apply candidate --wiat 5m", ["plan apply --wiat"]),
        ("tierctl plan aply", ["plan aply"]),
    ],
)
def test_a_mistyped_command_or_flag_is_found(flags, line, unknown):
    assert list(unknown_in(line, flags)) == unknown


@on_each_page
def test_its_commands_and_flags_exist(page, flags):
    assert [each for line in code_on(page) for each in unknown_in(line, flags)] == []


@pytest.fixture(scope="module")
def options():
    found = {}
    for entry in metadata.distribution("ceilometer-tiered").entry_points:
        for group, each in entry.load()() if entry.group == "oslo.config.opts" else ():
            found.setdefault(group, set()).update(option.dest for option in each)
    # Other programs have options in these groups too.
    shared = ("DEFAULT", None, "api", "database", "service_credentials")
    return {group: names for group, names in found.items() if group not in shared}


@on_each_page
def test_its_options_exist(page, options):
    shown = (re.match(r"\[(\w+)\] (\w+)", line) for line in code_on(page))
    ours = (each for each in shown if each and each[1] in options)
    assert [each[0] for each in ours if each[2] not in options[each[1]]] == []


def test_the_routes_of_the_api_page_exist():
    routes = [(each.method, re.sub("{.*?}", "[^/]+", each.path)) for each in ENDPOINTS]
    lines = code_on(ROOT / "docs/api.md")
    shown = [m for line in lines if (m := re.match(r"(GET|POST|DELETE) (?:/v1/)?([^? ]+)", line))]
    unknown = [
        each[0]
        for each in shown
        if not any(
            method == each[1] and re.match(f"{path}$", f"/v1/{each[2]}".replace("KIND", "void"))
            for method, path in routes
        )
    ]
    assert (bool(shown), unknown) == (True, [])


@on_each_page
def test_its_imports_work(page):
    for line in code_on(page):
        if found := re.match(r"from ((?:analytics|\w+_tiered)\S*) import (.*)", line):
            module = importlib.import_module(found[1])
            assert [name for name in found[2].split(", ") if not hasattr(module, name)] == []
