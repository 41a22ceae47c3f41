from pathlib import Path

import pytest
import yaml

from ceilometer_tiered.core import TieredError
from ceilometer_tiered.node.pipeline_file import disable_pipeline, enable_pipeline
from tests.support.node.folder import PIPELINE

PATH = Path("pipeline.yaml")
SOURCES = "sources: [{name: all, meters: ['*'], sinks: [s]}]\n"
GNOCCHI = "tiered://?to=gnocchi://"


def pipeline(publishers):
    return f"{SOURCES}sinks:\n- name: s\n  publishers: {publishers}\n"


def test_only_the_url_changes():
    assert enable_pipeline(PATH, PIPELINE) == PIPELINE.replace("gnocchi://", GNOCCHI)


@pytest.mark.parametrize(
    ("publishers", "expected"),
    [
        ("\n  - gnocchi://?a=b&c=d  # gnocchi://", [f"{GNOCCHI}?a=b&c=d"]),
        (
            "[gnocchi://, 'test://', \"udp://h\"]",
            [GNOCCHI, "test://", "udp://h"],
        ),
        ("[gnocchi:///it's]", [f"{GNOCCHI}/it's"]),
        ("\n  - gnocchi\n  - 'gnocchi'", ["tiered://?to=gnocchi:"] * 2),
        ("\n  - >-\n    gnocchi://\n", [GNOCCHI]),
        ("[&g gnocchi://, *g]", [GNOCCHI, GNOCCHI]),
        ("\n  - gnocchi://?to=x", [f"{GNOCCHI}?to=x"]),
    ],
)
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_any_form_is_wrapped_once_and_comes_back_exactly(publishers, expected, mark, newline):
    text = mark + pipeline(publishers).replace("\n", newline)
    enabled = enable_pipeline(PATH, text)

    assert yaml.safe_load(enabled)["sinks"][0]["publishers"] == expected
    assert enable_pipeline(PATH, enabled) == enabled
    assert disable_pipeline(PATH, enabled) == text


def test_publishers_that_sinks_share_are_wrapped_once():
    text = f"{SOURCES}x: &x\n  publishers:\n  - gnocchi://\nsinks:\n- {{<<: *x, name: s}}\n"
    text += "- {<<: [*x], name: t}\n"
    assert enable_pipeline(PATH, text) == text.replace("gnocchi://", GNOCCHI)


def test_enabling_again_keeps_the_admins_options():
    text = pipeline("\n  - tiered://?sparse=vcpus&to=gnocchi://\n  - tiered://?to=test://")
    assert enable_pipeline(PATH, text) == text


def test_disabling_keeps_the_admins_url_and_drops_even_a_mistyped_option():
    text = pipeline("[!!str 'tiered://?spares=x&to=gnocchi://?archive_policy=low']")
    assert disable_pipeline(PATH, text) == pipeline("['gnocchi://?archive_policy=low']")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SOURCES, "Both sources & sinks are required"),
        (pipeline("[]"), "No publisher specified"),
        (pipeline("gnocchi://"), "of the wrong type"),
        (pipeline("[test://]").replace("name: s", "name: t"), "Dangling sink s"),
        (pipeline("['tiered://?to=']"), "names no publisher to wrap"),
        (pipeline("['gnocchi://me:secret@h/?fast=1']"), r"//me:\*\*\*@h/\?fast=1 of sink 's'"),
    ],
)
def test_enabling_refuses_with_the_cause(text, said):
    with pytest.raises(TieredError, match=said):
        enable_pipeline(PATH, text)
