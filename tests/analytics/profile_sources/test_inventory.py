import io

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analytics.profile_sources.answer import Dependency
from ceilometer_tiered.core import TieredError
from tests.support.service.profile_sources import flags_of, source

VM = "0b1c0a9e-5b3f-4c2e-8a6d-9f0b1c2e3a4d"
CSV = 'id,criticality,depends_on\ndb,low,\napp,,db\nweb,high,"app, db"\njob,,db\n'
YAML = """resources:
  - {id: db, criticality: low}
  - {id: app, depends_on: db}
  - {id: web, critical: true, depends_on: [app, db]}
  - {id: job, depends_on: db}
"""
XML = """<inventory xmlns="urn:example">
  <resource id="db" criticality="low"/><resource id="app" depends_on="db"/>
  <resource id="web"><criticality>High</criticality>
    <depends_on>app</depends_on><depends_on>db</depends_on></resource>
  <resource id="job" depends-on="db" owner="finance"/>
</inventory>"""
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="c" for="node" attr.name="critical" attr.type="boolean"><default>false</default></key>
  <key id="r" for="node" attr.name="resource_id" attr.type="string"/>
  <graph edgedefault="directed">
    <node id="n0"><data key="r">db</data></node><node id="app"/><node id="job"/>
    <node id="web"><data key="c">true</data></node>
    <edge source="app" target="n0"/><edge source="job" target="n0"/>
    <edge source="web" target="app"/><edge source="web" target="n0"/>
  </graph>
</graphml>"""
UNTIDY = (
    "Our estate;;;\r\n\r\nResource ID;Name;Critical;Depends On\r\n db ;Données;no;n/a\r\n;;;\r\n"
    "app;;;Données\r\nweb;;X;app\r\nResource ID;Depends On\r\nweb;db\r\njob;db"
)


def workbook(*rows, merge=None):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("estate")
    for row in rows:
        sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(file := io.BytesIO())
    return file.getvalue()


HEADER = ["id", "critical", "depends_on"]
XLSX = workbook(
    HEADER, ["db"], ["web", True, "app\ndb"], ["app", False, "db"], ["job"], merge="C4:C5"
)


@pytest.fixture
def read(tmp_path):
    def read(*contents):
        paths = [tmp_path / f"estate{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return source("inventory", paths=list(map(str, paths))).fetch()

    return read


FORMS = {
    "csv": CSV,
    "pasted csv": f"```csv\n{CSV}```\n",
    "yaml": YAML,
    "xml": XML,
    "graphml": GRAPHML,
    "xlsx": XLSX,
    "untidy csv": UNTIDY.encode("cp1252"),
    "utf-16 xml": ('<?xml version="1.0" encoding="UTF-8"?>' + XML).encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_protects_roots_and_inner_nodes_and_leaves_only_if_critical(read, form):
    answer = read(FORMS[form])
    flags = {each: flags_of(answer, each) - {"independent"} for each in ("db", "app", "web", "job")}
    root = {"dependency_root"}
    assert flags == {"db": root, "app": root, "web": {"critical"}, "job": set()}
    pairs = [("app", "db"), ("job", "db"), ("web", "app"), ("web", "db")]
    assert answer.dependencies == tuple(Dependency(*pair) for pair in pairs)
    assert answer.warnings == ()


def test_cycles_across_files_are_reported_and_protected(read):
    answer = read("id,depends_on\na,b\nc,c\nleaf,a", "id,depends_on\nb,a")
    assert answer.warnings == ("a dependency cycle joins a, b", "a dependency cycle joins c")
    [profile] = answer.profiles
    assert (profile.selector.resource, profile.flags) == (tuple("abc"), {"dependency_root": True})


def test_ids_are_literal_and_a_uuid_in_capitals_covers_its_disks(read):
    answer = read(f'id,critical,depends_on\n{VM.upper()},yes,"p/a,b"\n*,yes,\n"p/a,b",,')
    assert "critical" in flags_of(answer, f"{VM}-vda")
    assert "critical" not in flags_of(answer, "other")
    assert answer.dependencies == (Dependency(VM, "p/a,b"),)


def test_a_reference_may_differ_in_case_and_in_how_accents_are_stored(read):
    answer = read("id,name,depends_on\ndb,Donn\xe9es,\na,,DB\nb,,donne\u0301es")
    assert answer.dependencies == (Dependency("a", "db"), Dependency("b", "db"))


def test_likely_typing_mistakes_are_warned_of(read):
    misspelt, unlisted = read("id,critcality,depends_on,owner\na,high,bd,me").warnings
    assert misspelt.endswith("'critcality' is ignored; did you mean 'criticality'?")
    assert unlisted.endswith("taken as ids: bd")


ENTITIES = '<!DOCTYPE i [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]>'
BAD = {
    "has no header": "",
    "lists no resources": "id,critical\n",
    ":3: criticality cannot be 'hgih'": "id,criticality\na,low\nb,hgih",
    ":2: a resource has no id": "id,critical\n,yes",
    ":2: the header has 2 cells": "id,depends_on\na,b,c",
    ":2: a quote in this row is not closed": 'id,depends_on\na,"b\nc,d\n',
    "which names several": "id,name,depends_on\na,twin,\nb,twin,\nc,,twin",
    ":2: critical cannot be 'maybe'": "resources:\n  - {id: a, critical: maybe}",
    "unknown key 'depend_on'": "resources:\n  - {id: a, depend_on: b}",
    "'resources' is missing": "resources:",
    "declares an entity": ENTITIES + '<inventory><resource id="&b;"/></inventory>',
    "declares an entity, which": ENTITIES + GRAPHML,
    "has over 2,000,000 tags": "<inventory>" + "<a>" * 2_000_000,
    "not valid XML": XML[:-5],
    "is not an <inventory>": "<html/>",
    "holds more than text": '<inventory><resource><depends_on id="b"/></resource></inventory>',
    "edges have no direction": GRAPHML.replace('"directed"', '"undirected"'),
    "cannot be read as a workbook": XLSX[:500],
    ":2: in sheet 'estate', critical holds a formula": workbook(HEADER, ["a", "=1=1"]),
    "id holds the error #N/A": workbook(HEADER, ["#N/A", True]),
}


@pytest.mark.parametrize("error", BAD)
def test_a_bad_inventory_is_an_error_even_beside_a_good_one(read, error):
    with pytest.raises(TieredError, match=error):
        read(CSV, BAD[error])


def test_a_merged_range_cannot_fill_the_memory(read):
    book = openpyxl.Workbook()
    book.active.merged_cells.add("A1:XFD1048576")
    book.save(file := io.BytesIO())
    with pytest.raises(TieredError, match="merged or linked cells are over"):
        read(file.getvalue())


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([CSV, YAML, XML, GRAPHML, UNTIDY]),
    st.integers(0, 600),
    st.integers(0, 20),
    st.text('a"<>/=,;:[]{}&*\n ', max_size=3),
)
def test_damage_gives_an_answer_or_a_remedy(read, text, place, cut, junk):
    at = place % len(text)
    try:
        sound = all(each.name for each in read(text[:at] + junk + text[at + cut :]).profiles)
    except TieredError as error:
        sound = bool(error.remedy)
    assert sound


def test_an_external_entity_is_refused(read, tmp_path):
    (other := tmp_path / "other").write_text("db")
    doctype = f'<!DOCTYPE i [<!ENTITY x SYSTEM "{other.as_uri()}">]>'
    with pytest.raises(TieredError, match="declares an entity"):
        read(doctype + "<inventory><resource><id>&x;</id></resource></inventory>")
