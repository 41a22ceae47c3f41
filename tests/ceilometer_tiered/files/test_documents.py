import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ceilometer_tiered.files import FileError, load_mapping, load_profiles, read_json, read_yaml

ALIAS_BOMB = "- &0 x\n" + "".join(f"- &{n + 1} [{f'*{n},' * 9}]\n" for n in range(12))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("documents") / "f"

    def read(reader, text, interpret=lambda field: field.value):
        path.write_text(text, encoding="utf-8")
        return reader(path, interpret)

    return read


def test_yaml_scalars_stay_as_they_were_typed(read):
    assert read(read_yaml, "[0123, 1e5, no, 12:30, ~]") == ["0123", "1e5", "no", "12:30", None]


def test_a_pasted_fence_is_passed_over_and_lines_keep_their_numbers(read):
    with pytest.raises(FileError, match=":2: 'a' cannot be 'x'"):
        read(read_yaml, "```yaml\na: x\n```\n", lambda field: field["a"].number(0))


def test_an_empty_file_of_profiles_is_mentioned(tmp_path, caplog):
    (tmp_path / "p.yaml").touch()
    assert load_profiles(tmp_path / "p.yaml", load_mapping()) == ()
    assert "p.yaml is empty" in caplog.text


def test_a_merge_gives_way_to_own_keys(read):
    assert read(read_yaml, "- &a {x: a, y: a}\n- {y: b, <<: *a}")[1] == {"x": "a", "y": "b"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: !gold x", ":1: YAML reads !gold as a tag"),
        ("a: b\nc: \x07", ":2: holds a control character"),
        ('a: "\\UFFFFFFFF"', "not valid YAML"),
        ("a: &a [*a]", "expands to too many"),
        (ALIAS_BOMB, "expands to too many"),
        ("[" * 1000, "nested too deeply"),
        (f"- &a {'x' * 64_000}\n- &b [{'*a,' * 40}]\n- [{'*b,' * 40}]", "expands to too many"),
    ],
    ids=lambda each: each[:12],
)
def test_odd_yaml_is_refused(read, text, message):
    with pytest.raises(FileError, match=message):
        read(read_yaml, text)


def test_a_json_error_is_traced_to_its_line(read):
    text = '{"x": "]}\\"",\n"a": [{"b": 1},\n{"c": [],\n"b": "two"}]}'
    with pytest.raises(FileError, match=":4: 'b' cannot be 'two'"):
        read(read_json, text, lambda field: [each["b"].number(0) for each in field["a"].items()])


def test_a_repeated_key_inside_a_repeated_key_is_refused(read):
    with pytest.raises(FileError, match="'a' is given twice"):
        read(read_json, '{"a": {"b": 1, "b": 2}, "a": 3}')


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from([read_yaml, read_json]), st.text('a1 :-[]{},"&*!<?|%\\\n\t', max_size=16))
def test_any_text_fails_with_a_file_error_and_no_other(read, reader, text):
    with pytest.raises(FileError):
        read(reader, text, lambda field: field["absent"].text())


@pytest.mark.parametrize(
    "text",
    [
        "[" + "1," * 60_000 + "]",
        "a: &a [" + "1," * 400 + "]\nb: [*a, *a, *a]\n#" + " " * 100_000,
    ],
    ids=["flat", "aliases"],
)
def test_long_yaml_with_too_many_values_is_refused_before_it_is_built(text, tmp_path, monkeypatch):
    monkeypatch.setattr("ceilometer_tiered.files.documents._MOST_VALUES", 1000)
    monkeypatch.setattr("yaml.compose_all", None)
    (tmp_path / "long.yaml").write_text(text)
    with pytest.raises(FileError, match="too many values or levels"):
        read_yaml(tmp_path / "long.yaml", repr)
