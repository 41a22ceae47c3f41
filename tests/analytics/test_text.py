import pytest

from ceilometer_tiered.core.text import percent, plural, printable, spreadsheet_text


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" @x", "' @x"),
        ("\t-1", "'\t'-1"),
        ("a;=1", "a;'=1"),
        ("\uff1d1", "'\uff1d1"),
        ("web-01 a=b", "web-01 a=b"),
    ],
)
def test_a_formula_stays_text_wherever_a_spreadsheet_may_split(text, cell):
    assert spreadsheet_text(text) == cell


def test_control_characters_are_escaped_unless_kept():
    assert printable("é\x1b\u202e\ud800\n") == r"é\x1b\u202e\ud800\n"
    assert printable("\r\n", keep="\n") == "\\r\n"


def test_a_count_agrees_with_its_noun():
    counts = [plural(1, "tier"), plural(1200, "tier"), plural(0, "series", "series")]
    assert counts == ["1 tier", "1,200 tiers", "0 series"]


def test_fixed_decimals_never_round_to_none_or_all():
    shares = (0, 0.0001, 0.256, 0.9999, 1)
    assert [percent(each, 1) for each in shares] == ["0.0%", "<0.1%", "25.6%", ">99.9%", "100.0%"]
