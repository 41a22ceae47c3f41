import pytest

from tests.release.comparing import losses


@pytest.mark.parametrize(
    ("today", "expected"),
    [
        ({"a": [{"b": 1, "new": 2}], "new": 3}, []),
        ({"a": [{"c": 1}]}, ["/a/0/b is missing"]),
        ({"a": [{"b": 2}]}, ["/a/0/b was 1, and is 2"]),
        ({"a": [{"b": True}]}, ["/a/0/b was 1, and is True"]),
        ({"a": []}, ["/a was [{'b': 1}], and is []"]),
    ],
)
def test_an_answer_may_only_gain_keys(today, expected):
    assert list(losses({"a": [{"b": 1}]}, today)) == expected
